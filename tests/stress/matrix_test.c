#include "tests/stress/matrix.h"

#include "lib/src/plan.h"
#include "tests/stress/schedule.h"
#include "tests/stress/session.h"
#include "tests/support/shim.h"

static stress_case cases[MOST_CASES];

static stress_options options_for(char *size, char *only) {
  char *flags[] = {"stress", "--seed=1", "--size", size, "--only", only};
  stress_options options;
  CHECK(stress_parse_options(COUNT_OF(flags), flags, &options));
  options.seconds = 0;
  return options;
}

static stress_tally run_rounds(stress_options options, uint64_t rounds) {
  stress_tally tally;
  options.rounds = rounds;
  CHECK_EQUAL(stress_session(&options, cases, stress_matrix(cases), &tally), STRESS_MATCHED);
  return tally;
}

TEST_ON_BOTH(Packmin, matches_the_oracle_in_every_case) {
  /* Of 6 operations and 2 widths: 3 offers to one slot and 2 to n slots, in each memory, and 3 strategies. */
  uint32_t expected = 6 * 2 * ((3 + 2 * 5) * (on == ON_GPU ? 2 : 1) + 3 * 5);
  stress_tally tally = run_rounds(options_for("medium", on == ON_GPU ? "gpu/*" : "cpu/*"), expected + 4);
  CHECK_EQUAL(tally.cases, expected);
  CHECK(tally.contended > 0 && tally.contended < tally.offers);
}

TEST_ON_BOTH(Packmin, is_busy_with_no_spins_and_with_one_yet_loses_nothing) {
  stress_tally tally =
      run_rounds(options_for("small", on == ON_GPU ? "gpu/*/try_offer_n/*" : "cpu/*/try_offer_n/*"), 120);
  CHECK(tally.busy[0] > 0);
  CHECK(tally.busy[1] > 0);
}

TEST(Schedule, pairs_every_case_with_every_pattern) {
  static stress_schedule schedule;
  static char met[MOST_CASES][PATTERN_COUNT];
  stress_options options = options_for("medium", "cpu/*");
  CHECK(stress_make_schedule(&options, cases, stress_matrix(cases), &schedule));
  uint32_t pairs = schedule.case_count * PATTERN_COUNT;
  uint32_t distinct = 0;
  for (uint32_t number = 0; number < pairs + pairs / (options.size->bulk_every - 1); number++) {
    stress_round round = stress_round_at(&schedule, number);
    distinct += !met[round.tested - cases][round.pattern - stress_patterns]++;
  }
  CHECK_EQUAL(distinct, pairs);
}

TEST(Schedule, gives_a_round_the_same_input_when_it_is_replayed_alone) {
  static stress_schedule all, alone;
  size_t count = stress_matrix(cases);
  for (int size = 0; size < SIZE_COUNT; size++) {
    stress_options options = options_for((char *)stress_sizes[size].name, "cpu/*");
    CHECK(stress_make_schedule(&options, cases, count, &all));
    for (uint32_t number = 0; number < 300 && !test_has_failed(); number++) {
      stress_round round = stress_round_at(&all, number);
      stress_options replay = options;
      replay.only = round.tested->name;
      replay.pattern = round.pattern->name;
      CHECK(stress_make_schedule(&replay, cases, count, &alone));
      stress_round again = stress_round_at(&alone, number);
      CHECK(again.seed == round.seed && again.bulk == round.bulk && again.rows == round.rows &&
            again.cells == round.cells);
    }
  }
}

/* Sanitizers allow few rounds, and the planner's thresholds are tuned apart from the tester's sizes. */
TEST(SmallSize, reaches_every_sweep_of_both_widths_on_an_h100_within_16_bulk_rounds) {
  const pkmi_gpu h100 = {.multiprocessors = 132, .shared_bytes = 227 << 10, .l2_bytes = 50 << 20};
  static stress_schedule schedule;
  static pkm_lock some_locks;
  size_t count = stress_matrix(cases);
  /* Scheduled as CPU cases, so that no GPU is needed. */
  for (size_t i = 0; i < count; i++) cases[i].subject.device = PKM_CPU;
  stress_size size = stress_sizes[0];
  size.bulk_rows[PKM_CPU] = size.bulk_rows[PKM_CUDA];
  stress_options options = options_for("small", "gpu/*");
  options.size = &size;
  CHECK(stress_make_schedule(&options, cases, count, &schedule));

  unsigned reached[2] = {0, 0};
  for (uint32_t number = 0; number < 16 * size.bulk_every; number++) {
    stress_round round = stress_round_at(&schedule, number);
    const pkm_stress_subject *subject = &round.tested->subject;
    for (uint32_t k = 0; k < size.runs && round.tested->way == BY_LIBRARY; k++) {
      stress_run run = stress_draw_run(&round, round.rows, k);
      pkmi_job job = {
          .table = {.cells = round.cells, .type = round.type, .op = subject->op, .n = round.n, .wide = subject->wide},
          .batch = {.rows = run.batches[0].end - run.batches[0].begin, .features = 1},
          .locks = round.tested->strategy == PKM_STRATEGY_LOCK ? &some_locks : NULL};
      pkmi_plan plan;
      pkmi_make_plan(&job, &h100, NULL, &plan);
      for (unsigned p = 0; p < plan.phase_count; p++) reached[subject->wide] |= 1U << plan.phases[p].culling;
    }
  }
  unsigned every = 1U << PKMI_KEEP_ALL | 1U << PKMI_BY_SIEVE | 1U << PKMI_BY_OWN_TABLE;
  CHECK_EQUAL(reached[0] & every, every);
  CHECK_EQUAL(reached[1] & every, every);
}
