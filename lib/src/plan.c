/* The constants were measured on an H100, with the benchmark. */
#include "lib/src/plan.h"

#include <packmin/detail/sizes.h>

#include "lib/src/fit.h"
#include "lib/src/scramble.h"
#include "lib/src/table.h"

enum {
  LEAST_SWEPT_ROWS = 1 << 16,
  LEAST_PHASE_ROWS = 1 << 21, /* a phase and its sieve cost about 30 microseconds */
  LEAST_DEALT_ROWS = 1 << 22,
  LEAST_DEALT_TABLE_BYTES = 1 << 22,
  LEAST_FOLLOWED_VALUES = 1 << 21, /* fewer, at 32 to a thread, leave multiprocessors idle */
  LEAST_GROUPED_FEATURES = 8,
  MOST_GROUPED_ROWS = 1 << 26,
  PIECE_SHIFT = 5,              /* a block reads one stretch of the input at a time */
  ROWS_FOR_EACH_OWN_SLOT = 4,   /* repay clearing and merging the blocks' own tables */
  ROWS_FOR_A_FINAL_SIEVE = 100, /* in each slot: under 3% of later rows survive it */
};

static uint64_t slots_of(const pkm_table *table) { return table->cells * table->n; }

/* Each half of L2 keeps its own copy of what it reads, and the input passes through too. */
static int fits_l2(const pkm_table *table, const pkmi_gpu *gpu) {
  return pkmi_table_bytes(table) <= (uint64_t)gpu->l2_bytes / 5 * 2;
}

/* Whether some GPU may gain from buckets. Each phase copies the whole table in and out, which few rows do not repay.
 * Locks are for the table itself, so that strategy never has them. */
static int may_deal(const pkm_table *table, int locked, uint64_t rows) {
  return !locked && pkmi_table_bytes(table) >= LEAST_DEALT_TABLE_BYTES && table->cells <= INT32_MAX &&
         rows >= pkmi_larger(LEAST_DEALT_ROWS, slots_of(table) / 2);
}

/* A grouping's list and its cursors, whatever the features; 0 if no GPU would use one. */
static size_t grouping_bytes(const pkm_table *table, uint64_t rows) {
  if (pkmi_table_bytes(table) < LEAST_DEALT_TABLE_BYTES || rows < LEAST_SWEPT_ROWS) return 0;
  uint64_t indices = pkmi_smaller(table->cells / LEAST_GROUPED_FEATURES, MOST_GROUPED_ROWS / 2);
  return pkmi_round_up(pkmi_smaller(rows, MOST_GROUPED_ROWS) * sizeof(pkmi_listed) + (indices + 1) * 4, 16);
}

size_t pkmi_scratch_bytes(const pkm_table *table, pkm_strategy strategy, uint64_t rows) {
  int deals = may_deal(table, strategy == PKM_STRATEGY_LOCK, rows);
  return sizeof(pkmi_scratch) + pkmi_larger(deals ? pkmi_list_bytes(table, rows) : 0, grouping_bytes(table, rows));
}

/* Only the direct kernel counts indices and chunks in 64 bits. */
pkmi_route pkmi_route_of(const pkmi_job *job) {
  uint64_t rows = job->batch.rows;
  if (job->counting || job->table.cells - 1 >= INT32_MAX || rows * job->batch.features >> 37) return PKMI_DIRECT;
  if (job->batch.features > 1) return rows * job->batch.features < LEAST_FOLLOWED_VALUES ? PKMI_DIRECT : PKMI_FEATURES;
  return rows < LEAST_SWEPT_ROWS ? PKMI_DIRECT : PKMI_SWEEP;
}

pkmi_grouping pkmi_plan_features(const pkmi_job *job, const pkmi_gpu *gpu, void *scratch, uint64_t first) {
  pkmi_grouping grouping = {.first = first, .rows = pkmi_smaller(job->batch.rows - first, MOST_GROUPED_ROWS)};
  if (grouping_bytes(&job->table, job->batch.rows) && !fits_l2(&job->table, gpu) &&
      job->batch.features >= LEAST_GROUPED_FEATURES && grouping.rows >= 2 * job->index_limit) {
    grouping.list = (pkmi_listed *)((pkmi_scratch *)scratch)->lists;
    grouping.cursors = (uint32_t *)(grouping.list + grouping.rows);
  }
  return grouping;
}

/* The sample is sized so that half of it repeats when rows spread evenly over a table that just fits L2. Sliced
 * buckets cost twice as much, and so give way sooner. */
static pkmi_gate gate_of(const pkmi_gpu *gpu, const pkmi_buckets *buckets, pkmi_scratch *scratch) {
  unsigned rows = (unsigned)pkmi_round_up((uint64_t)gpu->l2_bytes / 8 * 5 / PKMI_SAMPLE_SPAN + 1, 256);
  return (pkmi_gate){&scratch->sample, rows, rows * (buckets->slices > 1 ? 25 : 45) / 100, 0};
}

unsigned pkmi_plan_sweep(const pkmi_job *job, const pkmi_gpu *gpu, void *scratch, pkmi_plan plans[2]) {
  const pkm_table *table = &job->table;
  uint64_t rows = job->batch.rows;
  plans[0] = (pkmi_plan){job, scratch, {.piece_shift = PIECE_SHIFT, .shared_limit = (unsigned)gpu->shared_bytes}};
  pkmi_sweep *sweep = &plans[0].phase;
  uint64_t chunks = pkmi_divide_up(rows, pkmi_chunk_rows(pkmi_table_mode(table)));
  sweep->order = pkmi_scramble_of(table->op, pkmi_divide_up(chunks, 1U << PIECE_SHIFT));
  sweep->blocks = (unsigned)pkmi_smaller((uint64_t)gpu->multiprocessors, pkmi_divide_up(chunks, PKMI_SWEEP_WARPS));
  sweep->wave = sweep->blocks * PKMI_SWEEP_WARPS >> PIECE_SHIFT;
  sweep->leap = (unsigned)pkmi_scrambled(sweep->order, sweep->wave);

  int fits_shared = table->cells <= pkmi_sweep_room(table, sweep) / pkmi_shared_cell_bytes(table);
  if (fits_shared && !job->locks && rows >= ROWS_FOR_EACH_OWN_SLOT * slots_of(table) * sweep->blocks) {
    sweep->sink = PKMI_TO_OWN_TABLE;
  } else if (!fits_l2(table, gpu) && may_deal(table, job->locks != NULL, rows) &&
             pkmi_fit_buckets(job, scratch, sweep)) {
    sweep->gate = gate_of(gpu, &sweep->buckets, scratch);
    plans[1] = plans[0];
    plans[1].phase.gate.opens_if_crowded = 1;
    sweep->sink = PKMI_TO_BUCKETS;
    return 2;
  }
  return 1;
}

/* The rows that fill most cells, and so make a sieve worth building. Times are flat within a factor of two of
 * these, and of the growth below. */
static uint64_t filling_rows(const pkm_table *table, pkmi_sink sink) {
  uint64_t rows = table->cells * (sink == PKMI_TO_BUCKETS ? 6 + 4 * table->n : 10 + 2 * table->n);
  return pkmi_larger(rows, LEAST_PHASE_ROWS);
}

/* How many rows the next phase would like, after `done`. A longer phase lets more rows past an older sieve. */
static uint64_t phase_rows(const pkmi_job *job, pkmi_sink sink, uint64_t done) {
  const pkm_table *table = &job->table;
  uint64_t left = job->batch.rows - done;
  if (sink == PKMI_TO_OWN_TABLE || done >= ROWS_FOR_A_FINAL_SIEVE * slots_of(table)) return left;
  uint64_t filling = filling_rows(table, sink);
  if (done < filling) return left < 2 * filling && sink == PKMI_TO_TABLE ? left : filling;
  uint64_t rows = sink == PKMI_TO_TABLE && table->n == 1 ? 3 * done : done / 2 * 3;
  return left < rows + (done + rows) / 2 ? left : rows;
}

int pkmi_next_phase(pkmi_plan *plan) {
  const pkm_table *table = &plan->job->table;
  pkmi_sweep *sweep = &plan->phase;
  if (sweep->end == sweep->order.count) return 0;
  sweep->begin = sweep->end;
  uint64_t piece_rows = (uint64_t)pkmi_chunk_rows(pkmi_table_mode(table)) << PIECE_SHIFT;
  uint64_t done = sweep->begin * piece_rows;
  if (done >= filling_rows(table, sweep->sink)) pkmi_fit_sieve(table, plan->scratch, sweep);

  uint64_t left = sweep->order.count - sweep->begin;
  uint64_t steps = pkmi_round_up(pkmi_divide_up(phase_rows(plan->job, sweep->sink, done), piece_rows), sweep->wave);
  if (sweep->sink == PKMI_TO_BUCKETS) {
    /* The lists should hold a phase even if every row survives. If that sets the length, the rest is shared evenly. */
    const pkmi_buckets *buckets = &sweep->buckets;
    uint64_t records = (uint64_t)(buckets->capacity - buckets->depth * sweep->blocks) << buckets->shift;
    uint64_t most = pkmi_larger(records / 50 * 49 / piece_rows, 1);
    if (steps > most / 4 * 3) steps = pkmi_divide_up(left, pkmi_divide_up(left, most));
  }
  sweep->end = (unsigned)(sweep->begin + pkmi_smaller(steps, left));
  return 1;
}
