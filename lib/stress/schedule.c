/* Selects the stress cases and patterns that the flags ask for, shuffles the cases, and assigns both to rounds. */
#include <fnmatch.h>
#include <stdio.h>

#include "lib/stress/campaign.h"
#include "lib/stress/random.h"

/* Inserts a case at a random position, which shuffles the list as it grows. */
static void add(uint64_t *state, const stress_case **list, uint32_t *count, const stress_case *added) {
  uint32_t position = draw_below(state, *count + 1);
  list[(*count)++] = list[position];
  list[position] = added;
}

int stress_make_schedule(const stress_options *options, const stress_case *cases, size_t count,
                         const char *(*why_no_gpu)(void), stress_schedule *schedule) {
  *schedule = (stress_schedule){.options = options};
  uint64_t state = mix(options->seed, 0);
  const char *no_gpu = NULL;
  for (const stress_case *tested = cases; tested < cases + count; tested++) {
    if (fnmatch(options->only, tested->name, FNM_EXTMATCH) != 0) continue;
    if (tested->subject.device == PKM_CUDA) {
      if (!no_gpu) no_gpu = why_no_gpu();
      if (no_gpu) continue;
    }
    add(&state, schedule->cases, &schedule->case_count, tested);
    if (!stress_takes_bulk(options->size, tested)) continue;
    /* The library's cases go in twice: they are fewer, and have more code that only bulk rounds reach. */
    add(&state, schedule->bulk, &schedule->bulk_count, tested);
    if (tested->api == BY_LIBRARY) add(&state, schedule->bulk, &schedule->bulk_count, tested);
  }
  for (const stress_pattern *pattern = stress_patterns; pattern < stress_patterns + PATTERN_COUNT; pattern++) {
    if (fnmatch(options->pattern, pattern->name, FNM_EXTMATCH) != 0) continue;
    schedule->patterns[schedule->pattern_count++] = pattern;
  }

  if (no_gpu) (void)fprintf(stderr, "stress: the GPU's cases cannot run: %s\n", no_gpu);
  if (!no_gpu && !schedule->case_count) (void)fprintf(stderr, "stress: no case matches --only '%s'\n", options->only);
  if (!schedule->pattern_count) (void)fprintf(stderr, "stress: no pattern matches --pattern '%s'\n", options->pattern);
  return schedule->case_count && schedule->pattern_count;
}

stress_round stress_round_at(const stress_schedule *schedule, uint64_t number) {
  const stress_size *size = schedule->options->size;
  stress_round round = {.number = number, .seed = mix(schedule->options->seed, number + 1), .size = size};
  round.bulk = schedule->bulk_count && number % size->bulk_every == size->bulk_every - 1;
  uint64_t earlier_bulk = schedule->bulk_count ? number / size->bulk_every : 0;
  uint64_t turn = round.bulk ? earlier_bulk : number - earlier_bulk;
  uint32_t count = round.bulk ? schedule->bulk_count : schedule->case_count;
  round.tested = (round.bulk ? schedule->bulk : schedule->cases)[turn % count];
  round.pattern = schedule->patterns[(turn % count + turn / count) % schedule->pattern_count];
  stress_draw_round(&round);
  return round;
}
