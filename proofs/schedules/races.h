/* Every way to give words to a group of threads.
 *
 * The code only compares and copies the halves of words, and knows one constant, all ones. So it is enough to try
 * each pattern of order and ties among the upper halves, with each among the lower, and all ones in any of them.
 * That includes duplicate words and the empty word.
 */
#ifndef PROOFS_SCHEDULES_RACES_H
#define PROOFS_SCHEDULES_RACES_H

#include "proofs/schedules/explore.h"

typedef struct {
  form forms[MOST_THREADS]; /* one for each thread, then NO_CALL */
  unsigned n, max_spins;
  uint16_t wide, near;
} lineup;

/* Explores each race of the lineup, and returns the first fault or NULL. */
const char *explore_all_words(const lineup *group, int may_wait, tally *sums);

#endif
