#include "lib/stress/campaign.h"

#include <inttypes.h>
#include <stdio.h>

#include "lib/stress/report.h"
#include "lib/stress/schedule.h"
#include "lib/stress/shrink.h"

static const double PROGRESS_SECONDS = 2;

enum { IDLE_ROUNDS = 256 }; /* enough to include a bulk round at every size */

typedef struct {
  const stress_options *options;
  stress_schedule schedule;
  stress_tally *tally;
  double began, next_progress;
} campaign;

/* Flushes, so that nothing is lost if the watchdog ends the process. */
static void print_progress(const campaign *s) {
  const stress_tally *tally = s->tally;
  printf("%6.1f s: %" PRIu64 " rounds, %" PRIu64 " runs, %u of %u cases, %.4g offers, %.4g contended\n", tally->seconds,
         tally->rounds, tally->runs, tally->cases, s->schedule.case_count, (double)tally->offers,
         (double)tally->contended);
  (void)fflush(stdout);
}

static void print_success(const stress_tally *tally) {
  printf("no mismatch in %" PRIu64 " contended offers", tally->contended);
  if (tally->contended_by_library) printf(", %" PRIu64 " of them through the library", tally->contended_by_library);
  putchar('\n');
  if (tally->busy[0] + tally->busy[1] + tally->busy[2] == 0) return;
  printf("PKM_BUSY: %" PRIu64 " times with max_spins 0, %" PRIu64 " with 1, %" PRIu64 " with more\n", tally->busy[0],
         tally->busy[1], tally->busy[2]);
}

static void count_run(campaign *s, const stress_round *round, const stress_run *run, const stress_result *result) {
  stress_tally *tally = s->tally;
  tally->runs++;
  tally->offers += result->offers;
  tally->contended += result->contended;
  if (round->tested->way == BY_LIBRARY) tally->contended_by_library += result->contended;
  tally->busy[at_most(run->max_spins, 2)] += result->busy;
  tally->seconds = stress_now() - s->began;
  if (tally->seconds < s->next_progress) return;
  s->next_progress = tally->seconds + PROGRESS_SECONDS;
  print_progress(s);
}

static int is_spent(const campaign *s) {
  const stress_options *options = s->options;
  return (options->seconds > 0 && s->tally->seconds >= options->seconds) ||
         (options->offers && s->tally->contended >= options->offers);
}

/* The first report is out before shrinking starts, since a reduction that is wrong may also crash. */
static void report_failure(const stress_options *options, stress_failure *failure) {
  printf("MISMATCH\n%s", failure->description);
  stress_print_mismatch(failure->round, &failure->mismatch);
  (void)fflush(stdout);
  if (options->shrink_seconds == 0) return;
  stress_shrink(failure, options->shrink_seconds);
  stress_print_input(failure->round, &failure->input);
  stress_print_mismatch(failure->round, &failure->mismatch);
}

/* The serial oracle takes about as long as a bulk round's runs, so a thread prepares each round during the last. */
typedef struct {
  pthread_t thread;
  stress_round round;
  stress_input input;
  stress_trial trial;
} coming_round;

static void *prepare(void *argument) {
  coming_round *coming = argument;
  coming->input = stress_draw_input(&coming->round);
  stress_prepare_trial(&coming->trial, &coming->round, &coming->input);
  return NULL;
}

static void start_preparing(const campaign *s, coming_round *coming) {
  coming->round = stress_round_at(&s->schedule, s->options->replays ? s->options->replay_round : s->tally->rounds);
  coming->thread = stress_start_thread(prepare, coming);
}

static void discard(coming_round *coming) {
  stress_step("  while finishing\n");
  pthread_join(coming->thread, NULL);
  stress_close_trial(&coming->trial);
  stress_free_input(&coming->input);
}

static int round_matches(campaign *s, coming_round *current, coming_round *next) {
  const stress_options *options = s->options;
  const stress_round *round = &current->round;
  stress_trial *trial = &current->trial;
  char description[STEP_TEXT];
  stress_run run = stress_draw_run(round, round->rows, options->replay_run);
  stress_describe(options, round, &run, description);
  stress_step(description);
  pthread_join(current->thread, NULL);
  start_preparing(s, next);
  stress_failure failure = {round, .description = description, .input = current->input};
  stress_open_trial(trial);

  double until = stress_now() + (round->bulk ? round->size->bulk_seconds : 0);
  for (uint64_t k = 0; !failure.mismatch.slots && !is_spent(s) && (k < round->size->runs || stress_now() < until);
       k++) {
    failure.run = options->replays ? options->replay_run : k;
    run = stress_draw_run(round, round->rows, failure.run);
    stress_describe(options, round, &run, description);
    stress_step(description);
    stress_result result = stress_try(trial, &run);
    count_run(s, round, &run, &result);
    failure.mismatch = result.mismatch;
  }
  stress_close_trial(trial);
  if (failure.mismatch.slots) report_failure(options, &failure);
  stress_free_input(&failure.input);
  return !failure.mismatch.slots;
}

/* Some cases and patterns never crowd a cell, and a limit in offers alone would then never end the test. */
static int is_endless(const campaign *s) {
  if (s->options->seconds > 0 || s->options->rounds || s->tally->contended || s->tally->rounds < IDLE_ROUNDS) return 0;
  (void)fprintf(stderr, "stress: --offers is out of reach: %d rounds had no contended offer\n", IDLE_ROUNDS);
  return 1;
}

static int run_rounds(campaign *s, const stress_case *cases) {
  const stress_options *options = s->options;
  stress_tally *tally = s->tally;
  char visited[MOST_CASES] = {0};
  coming_round coming[2];
  int status = STRESS_MATCHED;
  printf("seed %" PRIu64 ", size %s\n", options->seed, options->size->name);
  (void)fflush(stdout);
  s->began = stress_now();
  start_preparing(s, &coming[0]);
  while (status == STRESS_MATCHED && !is_spent(s) && (!options->rounds || tally->rounds < options->rounds)) {
    coming_round *current = &coming[tally->rounds++ % 2];
    tally->cases += !visited[current->round.tested - cases];
    visited[current->round.tested - cases] = 1;
    if (!round_matches(s, current, &coming[tally->rounds % 2])) {
      status = STRESS_MISMATCH;
    } else if (is_endless(s)) {
      status = STRESS_REFUSED;
    }
  }
  print_progress(s);
  if (status == STRESS_MATCHED) print_success(tally);
  discard(&coming[tally->rounds % 2]);
  return status;
}

static int list_cases(const stress_schedule *schedule, const stress_case *cases, size_t count) {
  char chosen[MOST_CASES] = {0};
  for (uint32_t i = 0; i < schedule->case_count; i++) chosen[schedule->cases[i] - cases] = 1;
  for (size_t i = 0; i < count; i++) {
    if (chosen[i]) puts(cases[i].name);
  }
  return STRESS_MATCHED;
}

int stress_campaign(const stress_options *options, const stress_case *cases, size_t count, stress_tally *tally) {
  campaign s = {options, .tally = tally, .next_progress = PROGRESS_SECONDS};
  int status = STRESS_REFUSED;
  *tally = (stress_tally){0};
  stress_start_watchdog(options->hang_seconds);
  if (stress_make_schedule(options, cases, count, stress_gpu.why_not, &s.schedule)) {
    status = options->lists ? list_cases(&s.schedule, cases, count) : run_rounds(&s, cases);
  }
  stress_stop_watchdog();
  (void)fflush(stdout);
  return status;
}

int stress_command(const stress_case *cases, size_t count, int argc, char **argv) {
  stress_options options;
  stress_tally tally;
  if (!stress_parse_options(argc, argv, &options)) {
    (void)fprintf(stderr, "see %s --help\n", options.program);
    return STRESS_REFUSED;
  }
  if (!options.helps) return stress_campaign(&options, cases, count, &tally);
  stress_print_help(options.program);
  return STRESS_MATCHED;
}
