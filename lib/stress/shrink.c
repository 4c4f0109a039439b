/* Shrinks a failing stress input by delta debugging: drops a range of rows, and keeps the rest if it still fails. */
#include "lib/stress/failure.h"
#include "lib/stress/host.h"
#include "lib/stress/types.h"

/* A race shows in only some trials, so after a pass that drops nothing, each candidate gets more of them. */
enum { FIRST_TRIES = 8, MOST_TRIES = 512 };

typedef struct {
  stress_failure *failure;
  double deadline;
  unsigned tries;
  uint64_t next_trial;
} search;

static int has_time(const search *s) { return !stress_is_stopped() && stress_now() < s->deadline; }

/* Keeps the candidate if it fails, and frees it if not. Every other attempt repeats the trial that failed last. */
static int keep_if_failing(search *s, stress_input candidate) {
  stress_failure *failure = s->failure;
  stress_fixture fixture;
  int failed = 0;
  stress_step(failure->description);
  stress_prepare_fixture(&fixture, failure->round, &candidate);
  stress_open_fixture(&fixture);
  for (unsigned attempt = 0; attempt < s->tries && !failed && has_time(s); attempt++) {
    stress_step(failure->description);
    stress_trial trial =
        stress_draw_trial(failure->round, candidate.rows, attempt % 2 ? s->next_trial++ : failure->trial);
    stress_result result = stress_run_trial(&fixture, &trial);
    failed = result.mismatch.slots > 0;
    if (failed) failure->trial = trial.number, failure->mismatch = result.mismatch;
  }
  stress_close_fixture(&fixture);
  stress_free_input(failed ? &failure->input : &candidate);
  if (failed) failure->input = candidate;
  return failed;
}

/* Tries the input without rows [begin, end), and if `one_cell`, with only the rows of the cell that was wrong. Rows are
 * numbered again from the first, which keeps their order. */
static int try_without(search *s, uint32_t begin, uint32_t end, int one_cell) {
  const stress_input *input = &s->failure->input;
  pkm_type type = s->failure->round->type;
  stress_input candidate = stress_new_input(type, input->rows, one_cell ? 1 : input->cells, input->first_row);
  candidate.rows = 0;
  for (uint32_t i = 0; i < input->rows; i++) {
    if ((i >= begin && i < end) || (one_cell && input->cell[i] != s->failure->mismatch.cell)) continue;
    candidate.cell[candidate.rows] = one_cell ? 0 : input->cell[i];
    set_value(type, candidate.value, candidate.rows++, value_at(type, input->value, i));
  }
  if (candidate.rows > 0) return keep_if_failing(s, candidate);
  stress_free_input(&candidate);
  return 0;
}

void stress_shrink(stress_failure *failure, double seconds) {
  search s = {failure, stress_now() + seconds, FIRST_TRIES, 0};
  const stress_input *input = &failure->input;
  while (s.tries <= MOST_TRIES && has_time(&s)) {
    int shrank = input->cells > 1 && try_without(&s, 0, 0, 1);
    /* Long ranges go first, and none is under a sixteenth of the input: there is no time to try each row. */
    uint32_t shortest = (uint32_t)at_least(input->rows / 16, 1);
    for (uint32_t length = input->rows / 2; length >= shortest; length /= 2) {
      for (uint32_t begin = 0; begin < input->rows && has_time(&s);) {
        int dropped = try_without(&s, begin, begin + length, 0);
        shrank |= dropped;
        if (!dropped) begin += length;
      }
    }
    if (!shrank) s.tries *= 4;
  }
}
