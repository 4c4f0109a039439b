/* What the kernels rely on in a plan, for GPUs of every size. The GPU tests see only one. */
#include "lib/src/plan.h"

#include "lib/src/fit.h"
#include "lib/src/table.h"
#include "tests/support/random.h"
#include "tests/support/shim.h"

static pkmi_scratch scratch;

/* From 1 to 2^bits, with every magnitude equally likely. */
static uint64_t any_size(uint64_t *seed, uint64_t bits) { return 1 + below(seed, 2ULL << below(seed, bits)); }

static size_t offset_of(const void *at) { return (uintptr_t)at - (uintptr_t)&scratch; }

static void check_buckets(const pkm_table *table, const pkmi_sweep *phase, size_t scratch_bytes) {
  const pkmi_buckets *buckets = &phase->buckets;
  int mode = pkmi_table_mode(table);
  uint64_t records = (uint64_t)buckets->capacity << buckets->shift;
  unsigned beside = buckets->chained ? pkmi_chain_bytes(mode, buckets->chained) : pkmi_queue_bytes(mode);
  CHECK(records <= UINT32_MAX && offset_of(buckets->places) + 2 * records <= scratch_bytes);
  CHECK(buckets->capacity > buckets->depth * phase->blocks);
  CHECK((uint64_t)buckets->slices * buckets->slice_cells << buckets->shift >= table->cells);
  CHECK(table->cells <= (uint64_t)PKMI_MOST_PLACES << buckets->shift);
  CHECK(buckets->slice_cells * pkmi_shared_cell_bytes(table) + beside <= phase->shared_limit);
  CHECK(table->n == 1 || (buckets->chained >= pkmi_chunk_rows(mode) && buckets->chained < 0xFFFF));
  CHECK((uint64_t)(phase->end - phase->begin) * pkmi_chunk_rows(mode) << phase->piece_shift <= INT32_MAX);
}

static pkmi_sink check_sweep(const pkmi_job *job, const pkmi_gpu *gpu, size_t scratch_bytes) {
  const pkm_table *table = &job->table;
  int mode = pkmi_table_mode(table);
  pkmi_plan plan;
  pkmi_plan_sweep(job, gpu, &scratch, &plan);
  const pkmi_sweep *phase = &plan.phase;
  for (unsigned reached = 0; !test_has_failed() && pkmi_next_phase(&plan); reached = phase->end) {
    CHECK(phase->begin == reached && phase->end > reached);
    CHECK(!phase->sieve.groups || (uint64_t)phase->sieve.groups << phase->sieve.group_shift >= table->cells);
    uint64_t shared = pkmi_queue_bytes(mode) + pkmi_sieve_bytes(&phase->sieve);
    if (phase->sink == PKMI_TO_OWN_TABLE) shared += table->cells * pkmi_shared_cell_bytes(table);
    if (phase->sink == PKMI_TO_BUCKETS) shared += pkmi_stage_bytes(mode, &phase->buckets);
    if (phase->sink == PKMI_TO_BUCKETS) check_buckets(table, phase, scratch_bytes);
    CHECK(shared <= (uint64_t)gpu->shared_bytes);
  }
  CHECK((uint64_t)phase->end * pkmi_chunk_rows(mode) << phase->piece_shift >= job->batch.rows);
  return phase->sink;
}

TEST(Plan, CoversEveryRowAndFitsSharedMemoryAndTheWorkspace) {
  const int shared_kb[] = {64, 99, 163, 227};
  unsigned sinks[3] = {0};
  unsigned lists = 0;
  uint64_t seed = 1;
  for (unsigned round = 0; round < 100000 && !test_has_failed(); round++) {
    pkmi_gpu gpu = {(int)any_size(&seed, 8), shared_kb[round % 4] << 10, (int)any_size(&seed, 7) << 20};
    pkmi_job job = {.index_limit = any_size(&seed, 30), .batch.rows = any_size(&seed, 37)};
    job.batch.features = round % 5 ? 1 : (uint32_t)any_size(&seed, 8);
    job.table = (pkm_table){.cells = job.index_limit * job.batch.features, .op = (int)below(&seed, 4)};
    job.table.n = round % 3 ? (uint32_t)any_size(&seed, 8) : 1;
    job.table.wide = (uint32_t)below(&seed, 2);
    note("round %u", round);

    size_t bytes = pkmi_scratch_bytes(&job.table, PKM_STRATEGY_AUTO, job.batch.rows);
    CHECK(bytes <= pkmi_scratch_bytes(&job.table, PKM_STRATEGY_AUTO, job.batch.rows + any_size(&seed, 40)));
    CHECK(bytes <= pkmi_table_bytes(&job.table) + (1U << 30));
    if (pkmi_route_of(&job) == PKMI_SWEEP) sinks[check_sweep(&job, &gpu, bytes)]++;
    if (pkmi_route_of(&job) != PKMI_FEATURES) continue;
    pkmi_grouping grouping = pkmi_plan_features(&job, &gpu, &scratch, 0);
    lists += grouping.list != NULL;
    CHECK(!grouping.list || offset_of(grouping.cursors + job.index_limit + 1) <= bytes);
  }
  CHECK(sinks[PKMI_TO_TABLE] && sinks[PKMI_TO_OWN_TABLE] && sinks[PKMI_TO_BUCKETS] && lists);
}
