#include "proofs/schedules/races.h"

#include <stddef.h>

/* A half is given by its rank among the race's halves, or is all ones. */
enum { ALL_ONES = MOST_THREADS, RANKS = MOST_THREADS + 1 };

/* Odd, as a lower half must be. */
static uint64_t half_of(unsigned rank) { return rank == ALL_ONES ? UINT64_MAX : 2 * rank + 1; }

/* A set of ranks with a gap gives the same pattern as one without. */
static int has_gap(unsigned ranks) {
  ranks &= ~(1U << ALL_ONES);
  return (ranks & (ranks + 1)) != 0;
}

/* Gives the race the words that `code` spells, unless another code gives the same pattern. */
static int deal(race *all, unsigned code, unsigned choices) {
  unsigned lower_ranks = 0;
  unsigned upper_ranks = 0;
  for (unsigned t = 0; t < all->threads; t++) {
    call *job = &all->calls[t];
    if (job->form == READ) continue;
    unsigned lower = code % choices % RANKS;
    unsigned upper = code % choices / RANKS;
    code /= choices;
    lower_ranks |= 1U << lower;
    upper_ranks |= 1U << upper;
    job->word = (datum)(job->wide ? half_of(upper) : 0) << 64 | half_of(lower);
    /* Threads that make the same call can swap words. */
    if (t > 0 && job[-1].form == job->form && job[-1].word > job->word) return 0;
  }
  return !has_gap(lower_ranks) && !has_gap(upper_ranks);
}

const char *explore_all_words(const lineup *group, int may_wait, tally *sums) {
  race all = {.threads = 0};
  unsigned choices = group->wide ? RANKS * RANKS : RANKS;
  unsigned codes = 1;
  for (unsigned t = 0; t < MOST_THREADS && group->forms[t] != NO_CALL; t++) {
    all.calls[all.threads++] = (call){0, group->forms[t], group->n, group->max_spins, group->wide, group->near};
    if (group->forms[t] != READ) codes *= choices;
  }
  const char *fault = NULL;
  for (unsigned code = 0; code < codes && !fault; code++) {
    if (deal(&all, code, choices)) fault = explore(&all, may_wait, sums);
  }
  return fault;
}
