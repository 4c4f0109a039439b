#include "tests/stress/matrix.h"

#include "lib/src/plan.h"
#include "tests/stress/schedule.h"
#include "tests/stress/session.h"
#include "tests/support/shim.h"

static stress_case cases[MOST_CASES];

/* Making a schedule runs nothing. */
static const char *as_if_a_gpu(void) { return NULL; }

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
  stress_options options = options_for("medium", "*");
  CHECK(stress_make_schedule(&options, cases, stress_matrix(cases), as_if_a_gpu, &schedule));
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
    stress_options options = options_for((char *)stress_sizes[size].name, "*");
    CHECK(stress_make_schedule(&options, cases, count, as_if_a_gpu, &all));
    for (uint32_t number = 0; number < 300 && !test_has_failed(); number++) {
      stress_round round = stress_round_at(&all, number);
      stress_options replay = options;
      replay.only = round.tested->name;
      replay.pattern = round.pattern->name;
      CHECK(stress_make_schedule(&replay, cases, count, as_if_a_gpu, &alone));
      stress_round again = stress_round_at(&alone, number);
      CHECK(again.seed == round.seed && again.bulk == round.bulk && again.rows == round.rows &&
            again.cells == round.cells);
    }
  }
}

enum { LIBRARY_ROUNDS = 192 };

static stress_options library_options(void) { return options_for("small", "gpu/library/*"); }

TEST_ON_GPU(Library, matches_the_oracle_in_its_first_rounds) {
  CHECK(run_rounds(library_options(), LIBRARY_ROUNDS).contended_by_library > 0);
}

/* The planner's thresholds are tuned apart from the tester's sizes, and could move out of their reach unnoticed. */
TEST(Library, meets_every_kernel_and_shape_of_both_widths_in_its_first_rounds_on_an_h100) {
  const pkmi_gpu h100 = {.multiprocessors = 132, .shared_bytes = 227 << 10, .l2_bytes = 50 << 20};
  static stress_schedule schedule;
  static pkm_lock some_locks;
  stress_options options = library_options();
  CHECK(stress_make_schedule(&options, cases, stress_matrix(cases), as_if_a_gpu, &schedule));

  struct {
    unsigned direct, cullings, beyond_l2, long_cells;
  } met[2] = {0};
  for (uint32_t number = 0; number < LIBRARY_ROUNDS; number++) {
    stress_round round = stress_round_at(&schedule, number);
    const pkm_stress_subject *subject = &round.tested->subject;
    for (uint32_t k = 0; k < options.size->runs; k++) {
      stress_run run = stress_draw_run(&round, round.rows, k);
      pkmi_job job = {
          .table = {.cells = round.cells, .type = round.type, .op = subject->op, .n = round.n, .wide = subject->wide},
          .batch = {.rows = run.batches[0].end - run.batches[0].begin, .features = 1},
          .locks = round.tested->strategy == PKM_STRATEGY_LOCK ? &some_locks : NULL};
      pkmi_plan plan;
      pkmi_make_plan(&job, &h100, NULL, &plan);
      met[subject->wide].direct += plan.phase_count == 0;
      for (unsigned p = 0; p < plan.phase_count; p++) met[subject->wide].cullings |= 1U << plan.phases[p].culling;
      if (job.locks || job.batch.rows < 1 << 22) continue;
      met[subject->wide].beyond_l2 += round.cells * round.n * word_bytes(&round) > (unsigned)h100.l2_bytes;
      met[subject->wide].long_cells += round.n >= 16;
    }
  }
  unsigned every = 1U << PKMI_KEEP_ALL | 1U << PKMI_BY_SIEVE | 1U << PKMI_BY_OWN_TABLE;
  for (int wide = 0; wide < 2; wide++) {
    note("wide: %d", wide);
    CHECK(met[wide].direct > 0);
    CHECK_EQUAL(met[wide].cullings & every, every);
    CHECK(met[wide].beyond_l2 > 0);
    CHECK(met[wide].long_cells > 0);
  }
}
