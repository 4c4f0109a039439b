/* A search of every schedule of a race, with every stale reading that the memory allows. */
#ifndef PROOFS_SCHEDULES_EXPLORE_H
#define PROOFS_SCHEDULES_EXPLORE_H

#include "proofs/schedules/referee.h"

/* Sums over races. The last three show that the search met the situations that it is meant to cover. */
typedef struct {
  uint64_t races, states, stale_reads, busy_returns, spins;
} tally;

/* Returns the first property that a schedule breaks, after printing that schedule, or NULL.
 *
 * Unless `may_wait`, no state may repeat within a schedule. Every thread then returns after finitely many steps of
 * its own, whichever others are frozen, and wherever. If `may_wait`, every spin must end once all threads run. */
const char *explore(const race *all, int may_wait, tally *sums);

#endif
