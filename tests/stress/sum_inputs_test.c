/* Checks the oracle of sums on worked cases, and that the stress tester's inputs reach what they are meant to. */
#include <float.h>
#include <math.h>
#include <stdlib.h>

#include "lib/plan/request.h"
#include "lib/stress/campaign.h"
#include "lib/stress/input.h"
#include "lib/stress/types.h"
#include "tests/support/shim.h"

static void check_result(int op, double expected, uint32_t rows, const double *values) {
  stress_case tested = {.subject.op = PKM_SUM, .api = BY_LIBRARY, .request = {1, .ops = {op}}};
  stress_round round = {.tested = &tested, .type = PKM_F64, .n = 1, .copies = 1};
  uint32_t cell[4] = {0};
  uint32_t cell_rows;
  uint64_t result;
  stress_oracle(&round, &(stress_input){rows, 1, 0, cell, (void *)values}, &result, &cell_rows);
  note("op %d, expecting %a", op, expected);
  CHECK_EQUAL(result, (any_value){.f64 = expected}.bits);
}

TEST(Oracle, rounds_an_exact_result_once) {
  check_result(PKM_SUM, 1, 2, (double[]){1, 0x1p-53});
  check_result(PKM_SUM, 1 + 0x1p-52, 3, (double[]){1, 0x1p-53, DBL_TRUE_MIN});
  check_result(PKM_SUM, -DBL_TRUE_MIN, 3, (double[]){DBL_MAX, -DBL_TRUE_MIN, -DBL_MAX});
  check_result(PKM_SUM, INFINITY, 2, (double[]){DBL_MAX, 0x1p970});
  check_result(PKM_MEAN, DBL_MAX, 3, (double[]){DBL_MAX, NAN, DBL_MAX});
  check_result(PKM_MEAN, 0, 2, (double[]){-DBL_TRUE_MIN, 0});
  check_result(PKM_VAR, 2.0 / 3, 3, (double[]){1e15, 1e15 + 1, 1e15 + 2});
  check_result(PKM_VAR, NAN, 2, (double[]){1, INFINITY});
}

static const char *as_if_a_gpu(void) { return NULL; }

/* It lasts until the next call. */
static const stress_schedule *schedule_of(char *size, char *only) {
  static stress_case cases[MOST_CASES];
  static stress_options options;
  static stress_schedule schedule;
  char *flags[] = {"stress", "--seed=1", "--size", size, "--only", only};
  CHECK(stress_parse_options(COUNT_OF(flags), flags, &options));
  CHECK(stress_make_schedule(&options, cases, stress_matrix(cases), as_if_a_gpu, &schedule));
  return &schedule;
}

/* Carrying values all have one digit, or for f64 two, so that a word two above the lowest holds only carries. */
static int has_carry(const stress_round *round) {
  stress_input input = stress_draw_input(round);
  uint64_t *words = malloc((size_t)input.cells * round->n * sizeof *words);
  uint32_t *cell_rows = malloc(input.cells * sizeof *cell_rows);
  stress_oracle(round, &input, words, cell_rows);
  int found = 0;
  for (const uint64_t *cell = words; cell < words + (size_t)input.cells * round->n; cell += round->n) {
    uint32_t used = 0;
    for (uint32_t k = 0; k < round->n - 1; k++) used += cell[k] != 0;
    found |= used > (round->type == PKM_F32 ? 1U : 2U);
  }
  free(cell_rows);
  free(words);
  stress_free_input(&input);
  return found;
}

TEST(Inputs, that_are_meant_to_carry_mostly_do) {
  const stress_schedule *schedule = schedule_of("small", "sums/cpu/header/add/*");
  unsigned meant[2] = {0, 0}, carried[2] = {0, 0};
  for (uint32_t number = 0; number < 300; number++) {
    stress_round round = stress_round_at(schedule, number);
    if (round.values != CARRYING_VALUES || round.cancels) continue;
    meant[round.type == PKM_F64]++;
    carried[round.type == PKM_F64] += (unsigned)has_carry(&round);
  }
  CHECK(2 * carried[0] > meant[0]);
  CHECK(2 * carried[1] > meant[1]);
}

/* The first step of an H100's plan for a batch. The planner only asks which arrays there are. */
static pkmi_accumulation step_for(const stress_round *round, uint64_t rows) {
  static pkmi_u64 array;
  const stress_request *asked = &round->tested->request;
  int op = asked->ops[asked->count / 2];
  pkmi_request request = {.source.rows = rows, .accumulator_count = 1, .select_count = asked->count > 1};
  pkm_column values = {&array, op == COUNT_ROWS ? PKM_NO_TYPE : round->type};
  request.accumulators[0] = (pkmi_accumulator){.values = values,
                                               .features = 1,
                                               .totals_count = (unsigned)asked->is_one_shot,
                                               .planes = {.counts = &array,
                                                          .digits = op == COUNT_ROWS || op == PKM_COUNT ? NULL : &array,
                                                          .cells = round->cells,
                                                          .has_squares = op == PKM_VAR}};
  request.selects[0] = (pkmi_reducer){.features = 1, .values = values, .select.table.n = 1};
  pkmi_accumulation step;
  pkmi_plan_accumulation(&request, &(pkmi_gpu){132, 227 << 10, 50 << 20}, 1,
                         &(pkmi_pending){.selects = request.select_count, .accumulators = 1}, &step);
  return step;
}

static pkmi_accumulation first_step_of(const stress_round *round) {
  stress_trial trial = stress_draw_trial(round, round->rows, 0);
  return step_for(round, trial.batches[0].end - trial.batches[0].begin);
}

TEST(Inputs, reach_each_of_the_librarys_kernels_in_the_rounds_that_the_tests_run) {
  const stress_schedule *schedule = schedule_of("medium", "sums/gpu/*");
  const unsigned wanted = PKMI_DIRECT_ADD | PKMI_BLOCK_SUMS | PKMI_EXCHANGE;
  unsigned met = 0;
  for (uint32_t number = 0; number < 200; number++) {
    stress_round round = stress_round_at(schedule, number);
    if (round.tested->api == BY_LIBRARY) met |= first_step_of(&round).kernels;
  }
  CHECK_EQUAL(met & wanted, wanted);
}

TEST(Inputs, of_size_large_mostly_reach_the_exchange) {
  const stress_schedule *schedule = schedule_of("large", "sums/gpu/library/*");
  const unsigned wanted = 1 << ANY_CELL | 1 << ONE_CELL | 1 << RUNS | 1 << CROWDED_CELLS;
  unsigned exchanged = 0, distributions = 0, joined = 0, with_squares = 0;
  for (uint32_t number = 0; number < 56; number++) {
    stress_round round = stress_round_at(schedule, number);
    pkmi_accumulation step = first_step_of(&round);
    if (!(step.kernels & PKMI_EXCHANGE)) continue;
    exchanged++;
    distributions |= 1U << round.distribution;
    joined += step.block.selects;
    with_squares += step.block.has_squares;
  }
  CHECK(exchanged > 56 / 2);
  CHECK_EQUAL(distributions & wanted, wanted);
  CHECK(joined > 0);
  CHECK(with_squares > 0);
}
