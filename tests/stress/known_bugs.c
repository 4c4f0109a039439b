/* Describes each deliberately wrong reduction as a pkm_stress_subject, and runs the stress tester on it. */
#include "tests/stress/known_bugs.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "lib/stress/campaign.h"

static int64_t read_integer_word(const void *table, uint64_t cells, uint64_t slot, void *value) {
  (void)cells;
  pkm_word word = ((const pkm_word *)table)[slot];
  int bits = pkm_value_i32(PKM_MIN, word);
  memcpy(value, &bits, sizeof bits);
  return pkm_row(PKM_MIN, word);
}

static int64_t read_locked_cell(const void *table, uint64_t cells, uint64_t slot, void *value) {
  (void)cells;
  pkm_word word = ((const locked_cell *)table)[slot / 2].slots[slot % 2];
  *(float *)value = pkm_value_f32(PKM_MIN, word);
  return pkm_row(PKM_MIN, word);
}

static int64_t read_float(const void *table, uint64_t cells, uint64_t slot, void *value) {
  (void)cells;
  *(float *)value = ((const float *)table)[slot];
  return 0;
}

static struct {
  known_bug bug;
  const char *name;
  pkm_stress_subject subject;
} bugs[BUG_COUNT] = {
    {SEPARATE_INDEX, "atomicMin, then a separate index store", {.type = PKM_F32}},
    {VALUE_ONLY_CAS, "a CAS that compares the value alone", {.type = PKM_F32}},
    {FLOAT_AS_INTEGER,
     "floats compared as integers",
     {.type = PKM_F32, .cell_bytes = sizeof(pkm_word), .read = read_integer_word}},
    {DROPPING_LOCK,
     "a lock that drops its update on time-out",
     {.type = PKM_F32, .n = 2, .cell_bytes = sizeof(locked_cell), .read = read_locked_cell}},
    {TORN_LOOK, "a wide look in two halves", {.type = PKM_F64}},
    {LOST_CARRY, "a carry that is lost unless a look expects it", {.type = PKM_F32, .op = PKM_SUM}},
    {REPEATED_ROW, "a last row that is added twice", {.type = PKM_F32, .op = PKM_SUM}},
    {FLOAT_ATOMIC_ADD,
     "atomicAdd on floats",
     {.type = PKM_F32, .op = PKM_SUM | PKM_PROPAGATE_NAN, .cell_bytes = sizeof(float), .read = read_float}},
};

pkm_stress_subject subject_with(known_bug bug, pkm_device device) {
  pkm_stress_subject subject = bugs[bug].subject;
  subject.size = sizeof subject;
  subject.device = device;
  subject.user = &bugs[bug].bug;
  subject.reduce = reduce_badly_on_cpu;
#ifdef WITH_CUDA
  if (device == PKM_CUDA) subject.reduce = reduce_badly_on_gpu;
#endif
  return subject;
}

int stress_known_bug(known_bug bug, pkm_device device, int argc, char **argv) {
  pkm_stress_subject subject = subject_with(bug, device);
  stress_case tested;
  stress_options options;
  stress_totals totals;
  if (stress_case_of(&subject, &tested) || !stress_parse_options(argc, argv, &options)) return STRESS_REFUSED;
  int status = stress_campaign(&options, &tested, 1, &totals);
  if (status == STRESS_REFUSED) return status;
  printf("== %s: %s: %s after %" PRIu64 " rounds, %" PRIu64 " offers, %.3f s\n\n", device == PKM_CUDA ? "gpu" : "cpu",
         bugs[bug].name, status == STRESS_MISMATCH ? "caught" : "ESCAPED", totals.rounds, totals.offers,
         totals.seconds);
  return status;
}
