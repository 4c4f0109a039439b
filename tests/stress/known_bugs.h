/* The known bugs: wrong reductions that are given to the stress tester as a user's would be, to test the tester. */
#ifndef TESTS_STRESS_KNOWN_BUGS_H
#define TESTS_STRESS_KNOWN_BUGS_H

#include <packmin/stress.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef enum {
  SEPARATE_INDEX,
  VALUE_ONLY_CAS,
  FLOAT_AS_INTEGER,
  DROPPING_LOCK,
  TORN_LOOK,
  /* The sums come last. */
  LOST_CARRY,
  REPEATED_ROW,
  FLOAT_ATOMIC_ADD,
  BUG_COUNT
} known_bug;

typedef struct {
  pkm_word slots[2];
  pkm_lock lock;
} locked_cell;

/* A batch's `user` points at a known_bug. */
void reduce_badly_on_cpu(const pkm_stress_batch *batch);
void reduce_badly_on_gpu(const pkm_stress_batch *batch);

pkm_stress_subject subject_with(known_bug bug, pkm_device device);

/* Runs the tester with these flags, prints how soon it caught the bug, and returns its exit status. */
int stress_known_bug(known_bug bug, pkm_device device, int argc, char **argv);

#ifdef __cplusplus
}
#endif

#endif
