/* Explores some racing calls with every choice of the words that they offer.
 *
 * The code only compares and copies the halves of words, and knows one constant, all ones. So it is enough to try
 * each pattern of order and ties among the upper halves, with each among the lower, and all ones in any of them.
 * That includes duplicate words and the empty word.
 */
#ifndef PROOFS_SCHEDULES_RACES_H
#define PROOFS_SCHEDULES_RACES_H

#include "proofs/schedules/explore.h"

typedef struct {
  call_kind kinds[MOST_THREADS]; /* one for each thread, then NO_CALL */
  unsigned n, max_spins;
  uint16_t wide, l1_look;
} scenario;

/* Explores each race of the scenario, and returns the first fault or NULL. */
const char *explore_all_words(call_fn *code, const scenario *given, int may_wait, search_totals *totals);

#endif
