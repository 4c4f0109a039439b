/* Each source yields each row exactly once, under every plan. A selection would hide a repeat, so the linker replaces
 * the reducers with ones that count what they are given: those here, and those of source_kernels.cu. */
#include "lib/cpu/keyed.h"
#include "tests/source_visits.h"
#include "tests/support/every_plan.h"

visit *visits;

void visit_chunk(const pkmi_source *source, const pkmi_reducer *reducer,
                 const pkmi_cpu_chunk *chunk) __asm__("__wrap_pkmi_select_chunk");

void visit_chunk(const pkmi_source *source, const pkmi_reducer *reducer, const pkmi_cpu_chunk *chunk) {
  (void)source;
  unsigned features = reducer->features;
  for (unsigned i = 0; i < chunk->count * features; i++) {
    if (chunk->cells[i / features] == PKMI_NO_CELL) continue;
    visit *at = &visits[chunk->first * features + i];
    __atomic_fetch_add(&at->times, 1, __ATOMIC_RELAXED);
    at->cell = (unsigned)(chunk->cells[i / features] * features + i % features);
  }
}

static result offer_rows(backend on, const scenario *s) {
  rig r = open_rig(on, s);
  return apply(&r, s, 0, s->rows);
}

/* Counts the values in a table, with the kernel that reads them a chunk at a time. */
static result count_values(backend on, const scenario *s) {
  pkm_context context = context_on(on);
  pkm_source source = source_on(on, s, 0, s->rows);
  pkm_sums counts = {
      .size = sizeof counts, .words = filled(on, 0, s->cells * 8), .cells = s->cells, .type = s->type, .op = PKM_COUNT};
  pkm_reduction reduction = {
      .size = sizeof reduction, .values = values_on(on, s, 0, s->rows), .features = s->features, .sums = &counts};
  step_count = 0;
  pkm_status status = aggregate(&context, &source, &reduction, 1);
  if (status != PKM_OUT_OF_RANGE) CHECK_OK(status);
  CHECK_EQUAL(steps[0].kernels, PKMI_BLOCK_SUMS);
  return (result){.out_of_range = last_error.row_count, .lowest_out_of_range = last_error.lowest_row};
}

static void check_visits(backend on, const scenario *s, result (*run)(backend, const scenario *)) {
  uint64_t features = features_of(s);
  size_t bytes = s->rows * features * sizeof(visit);
  visits = filled(on, 0, bytes);
  result reported = run(on, s);
  const visit *found = download(on, visits, bytes);
  result expected = {.out_of_range = 0};
  for (uint64_t row = 0; row < s->rows; row++) {
    int64_t cell = oracle_cell(s, row, &expected);
    for (uint64_t feature = 0; feature < features; feature++) {
      visit got = found[row * features + feature];
      if (!CHECK_EQUAL(got.times, cell >= 0) || (got.times && !CHECK_EQUAL(got.cell, (uint64_t)cell + feature))) return;
    }
  }
  CHECK_EQUAL(reported.out_of_range, expected.out_of_range);
  CHECK_EQUAL(reported.lowest_out_of_range, expected.lowest_out_of_range);
}

TEST_ON_BOTH(Source, EachRowArrivesOnceAtItsCellUnderEveryPlan) {
  uint64_t seed = 1;
  for (unsigned number = 0; number < PLANNED_SCENARIOS; number++) {
    size_t mark = memory_mark();
    scenario s = planned_scenario(number);
    if (on == ON_CPU && s.rows > 1000000) continue; /* the CPU's plan does not change with size */
    note("scenario %u", number);
    fill_planned(&seed, &s);
    check_visits(on, &s, offer_rows);
    release_to(mark);
  }
}

/* The last chunk of a sweep overlaps the one before it by every amount. */
TEST_ON_GPU(Source, EachRowArrivesOnceHoweverTheBatchEnds) {
  uint64_t seed = 2;
  for (unsigned extra = 0; extra < 2 * 257 && !test_has_failed(); extra++) {
    size_t mark = memory_mark();
    scenario s = {.type = extra % 2 ? PKM_F64 : PKM_F32,
                  .n = 1,
                  .cells = 7,
                  .rows = 65536 + extra / 2,
                  .kernels = PKMI_BLOCK_TABLES};
    note("round %u", extra);
    fill_planned(&seed, &s);
    check_visits(on, &s, offer_rows);
    release_to(mark);
  }
}

TEST_ON_GPU(Source, EachValueOfAnAccumulatorArrivesOnceFromEverySource) {
  const pkm_type types[] = {PKM_NO_TYPE, PKM_F32, PKM_F64, PKM_F16};
  const unsigned features[] = {1, 3, 1, 32, 45};
  uint64_t seed = 3;
  for (unsigned round = 0; round < 240; round++) {
    size_t mark = memory_mark();
    scenario s = {.type = types[round % 4], .features = features[round % 5], .first_row = round % 7};
    s.cells = (uint64_t)LINE * s.features;
    s.rows = (s.features == 1 ? 40000 : 20000) + below(&seed, 1000);
    s.values = make_values(&seed, s.type, s.rows * s.features, ANY_BITS);
    s.valid = round / 60 % 2 ? make_mask(&seed, s.rows) : NULL;
    pkm_type type = (pkm_type)(PKM_I8 + below(&seed, 8));
    s.index = make_index(&seed, round % 3 ? PKM_I32 : type, s.rows, LINE, (index_pattern)below(&seed, INDEX_PATTERNS));
    if (round % 3 == 1) move_to_points(&s);
    if (round % 3 == 2) move_to_offsets(&s, type);
    if (s.index.type) add_out_of_range(&seed, s.index, s.rows, s.canvas ? CATEGORIES : LINE);
    note("round %u", round);
    check_visits(on, &s, count_values);
    release_to(mark);
  }
}
