/* The stress tester's main loop: runs rounds of trials until a limit or a mismatch, and prints progress and totals. */
#include "lib/stress/campaign.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>

#include "lib/stress/failure.h"
#include "lib/stress/host.h"

static const double PROGRESS_SECONDS = 2;

enum { IDLE_ROUNDS = 256 }; /* enough to include a bulk round at every size */

typedef struct {
  const stress_options *options;
  stress_schedule schedule;
  stress_totals *totals;
  double began, next_progress;
} campaign;

/* Flushes, so that nothing is lost if the watchdog ends the process. */
static void print_progress(const campaign *c) {
  const stress_totals *totals = c->totals;
  STRESS_PRINT("%6.1f s: %" PRIu64 " rounds, %" PRIu64 " trials, %u of %u cases, %.4g offers, %.4g contended\n",
               totals->seconds, totals->rounds, totals->trials, totals->cases, c->schedule.case_count,
               (double)totals->offers, (double)totals->contended);
  (void)fflush(stress_out());
}

static void print_success(const stress_totals *totals) {
  STRESS_PRINT("no mismatch in %" PRIu64 " contended offers", totals->contended);
  if (totals->contended_by_library)
    STRESS_PRINT(", %" PRIu64 " of them through the library", totals->contended_by_library);
  STRESS_PRINT("\n");
  if (totals->busy[0] + totals->busy[1] + totals->busy[2] == 0) return;
  STRESS_PRINT("PKM_BUSY: %" PRIu64 " times with max_spins 0, %" PRIu64 " with 1, %" PRIu64 " with more\n",
               totals->busy[0], totals->busy[1], totals->busy[2]);
}

static void count_trial(campaign *c, const stress_round *round, const stress_trial *trial,
                        const stress_result *result) {
  stress_totals *totals = c->totals;
  totals->trials++;
  totals->offers += result->offers;
  totals->contended += result->contended;
  if (round->tested->api == BY_LIBRARY) totals->contended_by_library += result->contended;
  totals->busy[at_most(trial->max_spins, 2)] += result->busy;
  totals->seconds = stress_now() - c->began;
  if (totals->seconds < c->next_progress) return;
  c->next_progress = totals->seconds + PROGRESS_SECONDS;
  print_progress(c);
}

static int reached_limit(const campaign *c) {
  const stress_options *options = c->options;
  return stress_is_stopped() || (options->seconds > 0 && c->totals->seconds >= options->seconds) ||
         (options->offers && c->totals->contended >= options->offers);
}

/* The serial oracle is as slow as a bulk round's trials, so a thread prepares the next round while this one runs. */
typedef struct {
  pthread_t thread;
  stress_round round;
  stress_input input;
  stress_fixture fixture;
  double seconds; /* that it took to prepare */
} prepared_round;

static void *prepare(void *argument) {
  prepared_round *prepared = argument;
  double began = stress_now();
  prepared->input = stress_draw_input(&prepared->round);
  stress_prepare_fixture(&prepared->fixture, &prepared->round, &prepared->input);
  prepared->seconds = stress_now() - began;
  return NULL;
}

static void start_preparing(const campaign *c, prepared_round *prepared) {
  prepared->round = stress_round_at(&c->schedule, c->options->replays ? c->options->replay_round : c->totals->rounds);
  prepared->thread = stress_start_thread(prepare, prepared);
}

static void discard(prepared_round *prepared) {
  stress_step("  while finishing\n");
  pthread_join(prepared->thread, NULL);
  stress_close_fixture(&prepared->fixture);
  stress_free_input(&prepared->input);
}

/* How long a round adds trials. The time of a sum's oracle varies widely with its input, and is always repaid. */
static double seconds_for(const prepared_round *prepared) {
  const stress_round *round = &prepared->round;
  double seconds = round->bulk ? round->size->bulk_seconds : 0;
  return seconds > 0 && accumulates(round->tested) ? fmax(seconds, prepared->seconds) : seconds;
}

static int round_matches(campaign *c, prepared_round *current, prepared_round *next) {
  const stress_options *options = c->options;
  const stress_round *round = &current->round;
  stress_fixture *fixture = &current->fixture;
  char description[STEP_TEXT];
  stress_trial trial = stress_draw_trial(round, round->rows, options->replay_trial);
  stress_describe(options, round, &trial, description);
  stress_step(description);
  pthread_join(current->thread, NULL);
  start_preparing(c, next);
  stress_failure failure = {round, .description = description, .input = current->input};
  stress_open_fixture(fixture);

  double until = stress_now() + seconds_for(current);
  for (uint64_t k = 0;
       !failure.mismatch.slots && !reached_limit(c) && (k < round->size->trials || stress_now() < until); k++) {
    failure.trial = options->replays ? options->replay_trial : k;
    trial = stress_draw_trial(round, round->rows, failure.trial);
    stress_describe(options, round, &trial, description);
    stress_step(description);
    stress_result result = stress_run_trial(fixture, &trial);
    count_trial(c, round, &trial, &result);
    failure.mismatch = result.mismatch;
  }
  stress_close_fixture(fixture);
  if (failure.mismatch.slots) stress_report_failure(&failure, options->shrink_seconds);
  if (failure.mismatch.slots && stress_host.on_mismatch) stress_host.on_mismatch(round, &failure.input);
  stress_free_input(&failure.input);
  return !failure.mismatch.slots;
}

/* Some cases and patterns never make a contended offer, so --offers alone would never end the test. */
static int never_contends(const campaign *c) {
  if (c->options->seconds > 0 || c->options->rounds || c->totals->contended || c->totals->rounds < IDLE_ROUNDS)
    return 0;
  STRESS_COMPLAIN("stress: --offers is out of reach: %d rounds had no contended offer\n", IDLE_ROUNDS);
  return 1;
}

static int run_rounds(campaign *c, const stress_case *cases) {
  const stress_options *options = c->options;
  stress_totals *totals = c->totals;
  char visited[MOST_CASES] = {0};
  prepared_round prepared[2];
  uint64_t turns = stress_turn_limit(&c->schedule);
  int status = STRESS_MATCHED;
  STRESS_PRINT("seed %" PRIu64 ", size %s\n", options->seed, options->size->name);
  (void)fflush(stress_out());
  c->began = stress_now();
  start_preparing(c, &prepared[0]);
  while (status == STRESS_MATCHED && !reached_limit(c) && (!turns || totals->rounds < turns)) {
    prepared_round *current = &prepared[totals->rounds++ % 2];
    totals->cases += !visited[current->round.tested - cases];
    visited[current->round.tested - cases] = 1;
    if (!round_matches(c, current, &prepared[totals->rounds % 2])) status = STRESS_MISMATCH;
    if (status == STRESS_MATCHED && never_contends(c)) status = STRESS_REFUSED;
  }
  print_progress(c);
  if (status == STRESS_MATCHED) print_success(totals);
  discard(&prepared[totals->rounds % 2]);
  return status;
}

static int list_cases(const stress_schedule *schedule, const stress_case *cases, size_t count) {
  char chosen[MOST_CASES] = {0};
  for (const stress_order *order = schedule->orders; order < schedule->orders + FAMILY_COUNT; order++) {
    for (uint32_t i = 0; i < order->case_count; i++) chosen[order->cases[i] - cases] = 1;
  }
  for (size_t i = 0; i < count; i++) {
    if (chosen[i]) puts(cases[i].name);
  }
  return STRESS_MATCHED;
}

int stress_campaign(const stress_options *options, const stress_case *cases, size_t count, stress_totals *totals) {
  campaign c = {options, .totals = totals, .next_progress = PROGRESS_SECONDS};
  int status = STRESS_REFUSED;
  *totals = (stress_totals){0};
  stress_start_watchdog(options->hang_seconds);
  if (stress_make_schedule(options, cases, count, stress_why_no_gpu, &c.schedule)) {
    status = options->lists ? list_cases(&c.schedule, cases, count) : run_rounds(&c, cases);
  }
  stress_stop_watchdog();
  (void)fflush(stress_out());
  return status;
}

int stress_command(const stress_case *cases, size_t count, int argc, char **argv) {
  stress_options options;
  stress_totals totals;
  if (!stress_parse_options(argc, argv, &options)) {
    STRESS_COMPLAIN("see %s --help\n", options.program);
    return STRESS_REFUSED;
  }
  if (!options.helps) return stress_campaign(&options, cases, count, &totals);
  stress_print_help(options.program);
  return STRESS_MATCHED;
}
