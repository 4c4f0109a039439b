#include "lib/stress/shrink.h"

#include "lib/stress/types.h"
#include "lib/stress/watchdog.h"

/* A race shows in only some runs, so each pass over the input that gains nothing makes the next one try harder. */
enum { FIRST_TRIES = 8, MOST_TRIES = 512 };

typedef struct {
  stress_failure *failure;
  double deadline;
  unsigned tries;
  uint64_t fresh_run;
} search;

static int has_time(const search *s) { return stress_now() < s->deadline; }

/* Keeps the candidate if it fails, and frees it if not. Every other try is the run that failed last. */
static int adopt(search *s, stress_input candidate) {
  stress_failure *failure = s->failure;
  stress_trial trial;
  int failed = 0;
  stress_step(failure->description);
  stress_prepare_trial(&trial, failure->round, &candidate);
  stress_open_trial(&trial);
  for (unsigned attempt = 0; attempt < s->tries && !failed && has_time(s); attempt++) {
    stress_step(failure->description);
    stress_run run = stress_draw_run(failure->round, candidate.rows, attempt % 2 ? s->fresh_run++ : failure->run);
    stress_result result = stress_try(&trial, &run);
    failed = result.mismatch.slots > 0;
    if (failed) failure->run = run.number, failure->mismatch = result.mismatch;
  }
  stress_close_trial(&trial);
  stress_free_input(failed ? &failure->input : &candidate);
  if (failed) failure->input = candidate;
  return failed;
}

/* Tries the input without rows [begin, end), and if `alone`, with the wrong cell as its only one. Rows are numbered
 * again from the first, which keeps their order. */
static int try_without(search *s, uint32_t begin, uint32_t end, int alone) {
  const stress_input *input = &s->failure->input;
  pkm_type type = s->failure->round->type;
  stress_input candidate = stress_new_input(type, input->rows, alone ? 1 : input->cells, input->first_row);
  candidate.rows = 0;
  for (uint32_t i = 0; i < input->rows; i++) {
    if ((i >= begin && i < end) || (alone && input->cell[i] != s->failure->mismatch.cell)) continue;
    candidate.cell[candidate.rows] = alone ? 0 : input->cell[i];
    set_value(type, candidate.value, candidate.rows++, value_at(type, input->value, i));
  }
  if (candidate.rows > 0) return adopt(s, candidate);
  stress_free_input(&candidate);
  return 0;
}

void stress_shrink(stress_failure *failure, double seconds) {
  search s = {failure, stress_now() + seconds, FIRST_TRIES, 0};
  const stress_input *input = &failure->input;
  while (s.tries <= MOST_TRIES && has_time(&s)) {
    int gained = input->cells > 1 && try_without(&s, 0, 0, 1);
    /* A pass that cannot afford to try every row spends its time on long stretches first. */
    uint32_t shortest = (uint32_t)at_least(input->rows / 16, 1);
    for (uint32_t length = input->rows / 2; length >= shortest; length /= 2) {
      for (uint32_t begin = 0; begin < input->rows && has_time(&s);) {
        if (try_without(&s, begin, begin + length, 0)) {
          gained = 1;
        } else {
          begin += length;
        }
      }
    }
    if (!gained) s.tries *= 4;
  }
}
