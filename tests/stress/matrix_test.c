/* Runs a seeded slice of the stress tester on Packmin, and checks that its schedule reaches what it should. */
#include "lib/stress/campaign.h"
#include "lib/stress/input.h"
#include "lib/stress/types.h"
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

static stress_totals run_rounds(stress_options options, uint64_t rounds) {
  stress_totals totals;
  options.rounds = rounds;
  CHECK_EQUAL(stress_campaign(&options, cases, stress_matrix(cases), &totals), STRESS_MATCHED);
  return totals;
}

TEST_ON_BOTH(Packmin, matches_the_oracle_in_every_case) {
  /* Of 6 operations and 2 widths: 3 offers to one slot and 2 to n slots, in each memory, and 3 strategies. */
  uint32_t expected = 6 * 2 * ((3 + 2 * 5) * (on == ON_GPU ? 2 : 1) + 3 * 5);
  stress_totals totals = run_rounds(options_for("medium", on == ON_GPU ? "gpu/*" : "cpu/*"), expected + 4);
  CHECK_EQUAL(totals.cases, expected);
  CHECK(totals.contended > 0 && totals.contended < totals.offers);
}

TEST_ON_BOTH(Packmin, sums_as_the_oracle_does_in_every_case_and_pattern) {
  /* The header's 2 types in 2 ways, and 7 requests in 2 ways. */
  uint32_t expected = 2 * 2 + 7 * 2;
  stress_options options = options_for("medium", on == ON_GPU ? "sums/gpu/*" : "sums/cpu/*");
  stress_totals totals = run_rounds(options, expected * SUM_PATTERN_COUNT + 6);
  CHECK_EQUAL(totals.cases, expected);
  CHECK(totals.contended_by_library > 0 && totals.contended_by_library < totals.contended);
}

TEST_ON_BOTH(Packmin, is_busy_with_no_spins_and_with_one_yet_loses_nothing) {
  stress_totals totals =
      run_rounds(options_for("small", on == ON_GPU ? "gpu/*/try_offer_n/*" : "cpu/*/try_offer_n/*"), 120);
  CHECK(totals.busy[0] > 0);
  CHECK(totals.busy[1] > 0);
}

static void check_pairs(char *only, int family, const stress_pattern *patterns, uint32_t bulk_every) {
  static stress_schedule schedule;
  char met[MOST_CASES][SUM_PATTERN_COUNT] = {{0}};
  stress_options options = options_for("medium", only);
  CHECK(stress_make_schedule(&options, cases, stress_matrix(cases), as_if_a_gpu, &schedule));
  uint32_t pairs = schedule.case_count * (family == SUMS ? SUM_PATTERN_COUNT : PATTERN_COUNT);
  uint32_t distinct = 0;
  for (uint32_t number = 0; number < pairs + pairs / (bulk_every - 1); number++) {
    stress_round round = stress_round_at(&schedule, number);
    distinct += !met[round.tested - cases][round.pattern - patterns]++;
  }
  CHECK_EQUAL(distinct, pairs);
}

TEST(Schedule, pairs_every_case_with_every_pattern) {
  check_pairs("?pu/*", SELECTIONS, stress_patterns, stress_sizes[1].bulk_every);
  check_pairs("sums/*", SUMS, stress_sum_patterns, stress_sum_sizes[1].bulk_every);
}

/* Hashes what some rounds of selections are made of, down to each row and each trial. */
static uint64_t hash_of_selections(char *size, char *only, uint32_t rounds) {
  static stress_schedule schedule;
  stress_options options = options_for(size, only);
  CHECK(stress_make_schedule(&options, cases, stress_matrix(cases), as_if_a_gpu, &schedule));
  uint64_t hash = 0;
  for (uint32_t turn = 0; rounds; turn++) {
    stress_round round = stress_round_at(&schedule, turn);
    if (round.tested->subject.op >= PKM_SUM) continue;
    rounds--;
    for (const char *c = round.tested->name; *c; c++) hash = mix(hash, (uint64_t)*c);
    stress_trial trial = stress_draw_trial(&round, round.rows, 1);
    const uint64_t parts[] = {round.number,  round.type,       round.n,           round.rows,
                              round.cells,   round.first_row,  trial.order_seed,  trial.blocks,
                              trial.threads, trial.delay_seed, trial.batch_count, trial.batches[0].end};
    for (size_t i = 0; i < COUNT_OF(parts); i++) hash = mix(hash, parts[i]);
    if (round.bulk) continue;
    stress_input input = stress_draw_input(&round);
    for (uint32_t i = 0; i < input.rows; i++) hash = mix(hash + input.cell[i], value_at(round.type, input.value, i));
    stress_free_input(&input);
  }
  return hash;
}

/* The hashes are from that release's own code. */
TEST(Schedule, gives_a_seed_the_selections_that_it_had_in_the_first_release) {
  CHECK_EQUAL(hash_of_selections("medium", "*", 300), 0xEEAA8649495853EB);
  CHECK_EQUAL(hash_of_selections("small", "*/library/*", 100), 0x604E2E02B164FAA1);
  CHECK_EQUAL(hash_of_selections("large", "gpu/*", 100), 0x425B9F981A71D6C2);
}

TEST(Schedule, gives_a_round_the_same_input_when_it_is_replayed_alone) {
  static stress_schedule all, alone;
  size_t count = stress_matrix(cases);
  for (int size = 0; size < SIZE_COUNT; size++) {
    stress_options options = options_for((char *)stress_sizes[size].name, "*");
    CHECK(stress_make_schedule(&options, cases, count, as_if_a_gpu, &all));
    for (uint32_t turn = 0; turn < 400 && !test_has_failed(); turn++) {
      stress_round round = stress_round_at(&all, turn);
      stress_options replay = options;
      replay.only = round.tested->name;
      replay.pattern = round.pattern->name;
      CHECK(stress_make_schedule(&replay, cases, count, as_if_a_gpu, &alone));
      stress_round again = stress_round_at(&alone, round.number);
      CHECK(again.seed == round.seed && again.bulk == round.bulk && again.rows == round.rows &&
            again.cells == round.cells);
    }
  }
}

enum { LIBRARY_ROUNDS = 256 };

static stress_options library_options(void) { return options_for("small", "gpu/library/*"); }

TEST_ON_GPU(Library, matches_the_oracle_in_its_first_rounds) {
  CHECK(run_rounds(library_options(), LIBRARY_ROUNDS).contended_by_library > 0);
}

enum { SHORT_BATCH = 1, FEW_CELLS = 2, WELL_FILLED = 4, BEYOND_L2 = 8, LARGE_N = 16, EVERY_SHAPE = 31 };

/* The sizes by which the library chooses its kernels on an H100. */
static unsigned shapes_of(const stress_round *round, uint64_t rows) {
  uint64_t slots = (uint64_t)round->cells * round->n;
  uint64_t bytes = slots * word_bytes(round);
  if (rows < 1 << 16) return SHORT_BATCH;
  if (rows < 1 << 22 || round->tested->strategy == PKM_STRATEGY_LOCK) return 0;
  unsigned shapes = slots <= 4096 ? FEW_CELLS : 0;
  if (bytes > 256 << 10 && rows >= 12 * slots) shapes |= WELL_FILLED;
  if (bytes > 50 << 20 && rows >= slots / 2) shapes |= BEYOND_L2;
  return round->n >= 16 ? shapes | LARGE_N : shapes;
}

TEST(Library, meets_every_shape_in_both_widths_in_its_first_rounds_on_a_gpu) {
  static stress_schedule schedule;
  stress_options options = library_options();
  CHECK(stress_make_schedule(&options, cases, stress_matrix(cases), as_if_a_gpu, &schedule));
  unsigned met[2] = {0, 0};
  for (uint32_t number = 0; number < LIBRARY_ROUNDS; number++) {
    stress_round round = stress_round_at(&schedule, number);
    for (uint32_t k = 0; k < options.size->trials; k++) {
      stress_trial trial = stress_draw_trial(&round, round.rows, k);
      met[round.tested->subject.wide] |= shapes_of(&round, trial.batches[0].end - trial.batches[0].begin);
    }
  }
  CHECK_EQUAL(met[0], EVERY_SHAPE);
  CHECK_EQUAL(met[1], EVERY_SHAPE);
}
