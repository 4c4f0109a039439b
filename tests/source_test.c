/* Each source yields each row exactly once, under every plan. A selection would hide a repeat, so the linker replaces
 * the reducers with ones that count what they are given: those here, and those of source_kernels.cu. */
#include "lib/cpu/keyed.h"
#include "tests/source_visits.h"
#include "tests/support/every_plan.h"

visit *visits;

void visit_tile(const pkmi_job *job, pkmi_cpu_chunk *chunk) __asm__("__wrap_pkmi_select_tile");
void visit_counted_tile(const pkmi_job *job, pkmi_cpu_chunk *chunk) __asm__("__wrap_pkmi_count_tile");

void visit_tile(const pkmi_job *job, pkmi_cpu_chunk *chunk) {
  unsigned features = job->reducer.features;
  while (pkmi_read_chunk(&job->source, chunk)) {
    for (unsigned i = 0; i < chunk->count * features; i++) {
      if (chunk->cells[i / features] == PKMI_NO_CELL) continue;
      visit *at = &visits[chunk->first * features + i];
      __atomic_fetch_add(&at->times, 1, __ATOMIC_RELAXED);
      at->cell = (unsigned)(chunk->cells[i / features] * features + i % features);
    }
  }
}

void visit_counted_tile(const pkmi_job *job, pkmi_cpu_chunk *chunk) { visit_tile(job, chunk); }

static void check_visits(backend on, const scenario *s) {
  uint64_t features = s->features ? s->features : 1;
  size_t bytes = s->rows * features * sizeof(visit);
  rig r = s->kernels == PKMI_DIRECT_COUNT ? open_counter(on, s) : open_rig(on, s);
  visits = filled(on, 0, bytes);
  result reported = apply(&r, s, 0, s->rows);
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
    check_visits(on, &s);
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
    check_visits(on, &s);
    release_to(mark);
  }
}
