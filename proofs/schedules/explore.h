/* The model checker's search: tries every schedule of some racing calls, with every stale read that memory allows. */
#ifndef PROOFS_SCHEDULES_EXPLORE_H
#define PROOFS_SCHEDULES_EXPLORE_H

#include "proofs/schedules/invariants.h"

/* Sums over races. The last three show that the search met the situations that it is meant to cover. */
typedef struct {
  uint64_t races, states, stale_reads, busy_returns, spins;
} search_totals;

/* Returns the first property that a schedule breaks, after printing that schedule, or NULL.
 *
 * Unless `may_wait`, no state may repeat within a schedule. Every thread then returns after finitely many steps of
 * its own, whichever others are frozen, and wherever. If `may_wait`, every spin must end once all threads run. */
const char *explore(const race *racers, int may_wait, search_totals *totals);

#endif
