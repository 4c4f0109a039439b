/* Enumerates the words that racing threads may offer, up to order and ties, and explores a race for each choice. */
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

/* Gives each thread the word that its digit of `number` selects. Returns 0 if another number covers that pattern. */
static int assign_words(race *racers, unsigned number, unsigned choices) {
  unsigned lower_ranks = 0;
  unsigned upper_ranks = 0;
  for (unsigned t = 0; t < racers->threads; t++) {
    call *job = &racers->calls[t];
    if (job->kind == READ) continue;
    unsigned lower = number % choices % RANKS;
    unsigned upper = number % choices / RANKS;
    number /= choices;
    lower_ranks |= 1U << lower;
    upper_ranks |= 1U << upper;
    job->word = (bits128)(job->wide ? half_of(upper) : 0) << 64 | half_of(lower);
    /* Threads that make the same call can swap words. */
    if (t > 0 && job[-1].kind == job->kind && job[-1].word > job->word) return 0;
  }
  return !has_gap(lower_ranks) && !has_gap(upper_ranks);
}

const char *explore_all_words(call_fn *code, const scenario *given, int may_wait, search_totals *totals) {
  race racers = {.code = code};
  unsigned choices = given->wide ? RANKS * RANKS : RANKS;
  unsigned count = 1;
  for (unsigned t = 0; t < MOST_THREADS && given->kinds[t] != NO_CALL; t++) {
    racers.calls[racers.threads++] =
        (call){0, given->kinds[t], given->n, given->max_spins, given->wide, given->l1_look};
    if (given->kinds[t] != READ) count *= choices;
  }
  const char *fault = NULL;
  for (unsigned number = 0; number < count && !fault; number++) {
    if (assign_words(&racers, number, choices)) fault = explore(&racers, may_wait, totals);
  }
  return fault;
}
