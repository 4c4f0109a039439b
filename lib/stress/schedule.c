/* Selects the stress cases and patterns that the flags ask for, shuffles the cases, and assigns both to rounds. */
#include <fnmatch.h>
#include <stdio.h>

#include "lib/stress/campaign.h"
#include "lib/stress/host.h"
#include "lib/stress/random.h"

enum { SUMS_EVERY = 4 }; /* where both families run, one turn in this many goes to the sums */

_Static_assert(SUM_PATTERN_COUNT >= PATTERN_COUNT, "an order has room for either family's patterns");

static const struct {
  const stress_pattern *patterns;
  uint32_t pattern_count;
  const stress_size *sizes;
  void (*draw_round)(stress_round *round);
} families[FAMILY_COUNT] = {
    [SELECTIONS] = {stress_patterns, PATTERN_COUNT, stress_sizes, stress_draw_round},
    [SUMS] = {stress_sum_patterns, SUM_PATTERN_COUNT, stress_sum_sizes, stress_draw_sum_round},
};

static const stress_size *size_for(const stress_options *options, int family) {
  return &families[family].sizes[options->size - stress_sizes];
}

/* Inserts a case at a random position, which shuffles the list as it grows. */
static void add(uint64_t *state, const stress_case **list, uint32_t *count, const stress_case *added) {
  uint32_t position = draw_below(state, *count + 1);
  list[(*count)++] = list[position];
  list[position] = added;
}

static void add_case(uint64_t *state, const stress_size *size, const stress_case *tested, stress_order *order) {
  add(state, order->cases, &order->case_count, tested);
  if (!stress_takes_bulk(size, tested)) return;
  /* The library's cases go in twice: they have more code that only bulk rounds reach. */
  add(state, order->bulk, &order->bulk_count, tested);
  if (tested->api == BY_LIBRARY) add(state, order->bulk, &order->bulk_count, tested);
}

int stress_make_schedule(const stress_options *options, const stress_case *cases, size_t count,
                         const char *(*why_no_gpu)(void), stress_schedule *schedule) {
  *schedule = (stress_schedule){.options = options};
  const char *no_gpu = NULL;
  int has_cases = 0;
  for (int family = 0; family < FAMILY_COUNT; family++) {
    stress_order *order = &schedule->orders[family];
    uint64_t state = mix(options->seed, 0);
    for (uint32_t i = 0; i < families[family].pattern_count; i++) {
      const stress_pattern *pattern = &families[family].patterns[i];
      if (fnmatch(options->pattern, pattern->name, FNM_EXTMATCH) == 0)
        order->patterns[order->pattern_count++] = pattern;
    }
    for (const stress_case *tested = cases; tested < cases + count; tested++) {
      if (accumulates(tested) != (family == SUMS) || fnmatch(options->only, tested->name, FNM_EXTMATCH) != 0) continue;
      if (tested->subject.device == PKM_CUDA) {
        if (!no_gpu) no_gpu = why_no_gpu();
        if (no_gpu) continue;
      }
      has_cases = 1;
      if (order->pattern_count) add_case(&state, size_for(options, family), tested, order);
    }
    schedule->case_count += order->case_count;
  }

  if (no_gpu) STRESS_COMPLAIN("stress: the GPU's cases cannot run: %s\n", no_gpu);
  if (!no_gpu && !has_cases) STRESS_COMPLAIN("stress: no case matches --only '%s'\n", options->only);
  if (has_cases && !schedule->case_count) {
    STRESS_COMPLAIN("stress: no pattern matches --pattern '%s' for these cases\n", options->pattern);
  }
  return schedule->case_count > 0;
}

static stress_round round_of(const stress_schedule *schedule, int family, uint64_t number) {
  const stress_order *order = &schedule->orders[family];
  const stress_size *size = size_for(schedule->options, family);
  stress_round round = {.number = number, .seed = mix(schedule->options->seed, number + 1), .size = size};
  round.bulk = order->bulk_count && number % size->bulk_every == size->bulk_every - 1;
  uint64_t earlier_bulk = order->bulk_count ? number / size->bulk_every : 0;
  uint64_t place = round.bulk ? earlier_bulk : number - earlier_bulk;
  uint32_t count = round.bulk ? order->bulk_count : order->case_count;
  round.tested = (round.bulk ? order->bulk : order->cases)[place % count];
  round.pattern = order->patterns[(place % count + place / count) % order->pattern_count];
  families[family].draw_round(&round);
  return round;
}

static int takes_turns(const stress_schedule *schedule) {
  return schedule->orders[SELECTIONS].case_count && schedule->orders[SUMS].case_count && !schedule->options->replays;
}

stress_round stress_round_at(const stress_schedule *schedule, uint64_t turn) {
  if (!takes_turns(schedule))
    return round_of(schedule, schedule->orders[SELECTIONS].case_count ? SELECTIONS : SUMS, turn);
  uint64_t earlier_sums = turn / SUMS_EVERY;
  if (turn % SUMS_EVERY == SUMS_EVERY - 1) return round_of(schedule, SUMS, earlier_sums);
  return round_of(schedule, SELECTIONS, turn - earlier_sums);
}

uint64_t stress_turn_limit(const stress_schedule *schedule) {
  uint64_t rounds = schedule->options->rounds;
  return takes_turns(schedule) ? rounds + rounds / (SUMS_EVERY - 1) : rounds;
}
