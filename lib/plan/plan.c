/* The constants were measured on an H100, with the benchmark. */
#include "lib/plan/plan.h"

#include "lib/plan/budget.h"

enum {
  MOST_ONE_BLOCK_VALUES = 1 << 12, /* four trips to memory, one after another, take as long as two launches */
  MOST_ONE_BLOCK_BYTES = 1 << 15,
  LEAST_SWEPT_ROWS = 1 << 16,
  SWEPT_ROWS_EACH = 3072,      /* for each multiprocessor: with fewer, most get no tile */
  DIRECT_BLOCKS_EACH = 6,      /* as many as it runs at once, so that later values look at a fuller table */
  SLOTS_FOR_SPARSE_VALUE = 32, /* finding a value's slot again costs as much as decoding these */
  CELLS_FOR_SPARSE_VALUE = 8,
  LEAST_PHASE_ROWS = 1 << 21, /* a phase and its cull bounds cost about 30 microseconds */
  LEAST_PARTITIONED_ROWS = 1 << 22,
  LEAST_LARGE_TABLE_BYTES = 1 << 22, /* a smaller table fits every GPU's L2 well enough */
  LEAST_STRIP_VALUES = 1 << 21,      /* fewer, at 32 to a thread, leave multiprocessors idle */
  LEAST_GROUPED_FEATURES = 8,
  MOST_GROUPED_ROWS = 1 << 26,
  ROWS_FOR_BLOCK_TABLES = 4,   /* for each slot of each block: they repay clearing and merging it */
  ROWS_FOR_FINAL_BOUNDS = 100, /* for each slot: under 3% of later rows pass bounds that were built after these */
};

static int coprime(uint64_t a, uint64_t b) {
  for (uint64_t rest; b; a = b, b = rest) rest = a % b;
  return a == 1;
}

/* A stride of count / phi spreads any few steps evenly over the input. */
pkmi_order pkmi_scrambled_order(uint64_t count) {
  uint64_t stride = (uint64_t)((double)count * 0.6180339887498949);
  while (!coprime(count, stride)) stride++;
  return (pkmi_order){count, stride};
}

/* The sooner good rows arrive, the more of the others are culled. Under first and last, the best are at one end. */
pkmi_order pkmi_order_of(const pkmi_reducer *reducer, uint64_t count) {
  if (reducer->select.table.op == PKM_FIRST) return (pkmi_order){count, 1};
  if (reducer->select.table.op == PKM_LAST) return (pkmi_order){count, count - 1};
  return pkmi_scrambled_order(count);
}

static int fits_one_block(uint64_t rows, const pkmi_reducer *reducer) {
  const pkmi_select *select = &reducer->select;
  return select->is_one_shot && !select->locks && pkmi_table_bytes(&select->table) <= MOST_ONE_BLOCK_BYTES &&
         rows * reducer->features - 1 < MOST_ONE_BLOCK_VALUES;
}

static uint64_t slots_of(const pkm_table *table) { return table->cells * table->n; }

static int is_sparse(uint64_t rows, const pkmi_reducer *reducer) {
  const pkmi_select *select = &reducer->select;
  const pkm_table *table = &select->table;
  uint64_t most = pkmi_smaller(table->cells / CELLS_FOR_SPARSE_VALUE, slots_of(table) / SLOTS_FOR_SPARSE_VALUE);
  return select->is_one_shot && !select->locks && pkmi_table_bytes(table) >= LEAST_LARGE_TABLE_BYTES &&
         rows * reducer->features - 1 < most;
}

int pkmi_decodes_itself(uint64_t rows, const pkmi_reducer *reducer) {
  return fits_one_block(rows, reducer) || is_sparse(rows, reducer);
}

/* Each half of L2 keeps its own copy of what it reads, and the input passes through too. */
static int fits_l2(const pkm_table *table, const pkmi_gpu *gpu) {
  return pkmi_table_bytes(table) <= (uint64_t)gpu->l2_bytes / 5 * 2;
}

/* Whether some GPU may gain from buckets. Each phase copies the whole table in and out, which few rows do not repay.
 * Locks are for the table itself, so that strategy never has them. */
static int may_partition(const pkm_table *table, int locked, uint64_t rows) {
  return !locked && pkmi_table_bytes(table) >= LEAST_LARGE_TABLE_BYTES && table->cells <= INT32_MAX &&
         rows >= pkmi_larger(LEAST_PARTITIONED_ROWS, slots_of(table) / 2);
}

/* The list of grouped rows and its cursors, whatever the features; 0 if no GPU would use one. */
static size_t grouping_bytes(const pkm_table *table, uint64_t rows) {
  if (pkmi_table_bytes(table) < LEAST_LARGE_TABLE_BYTES || rows < LEAST_SWEPT_ROWS) return 0;
  uint64_t indices = pkmi_smaller(table->cells / LEAST_GROUPED_FEATURES, MOST_GROUPED_ROWS / 2);
  return pkmi_round_up(pkmi_smaller(rows, MOST_GROUPED_ROWS) * sizeof(pkmi_listed) + (indices + 1) * 4, 16);
}

size_t pkmi_scratch_bytes(const pkm_table *table, pkm_strategy strategy, uint64_t rows) {
  int partitions = may_partition(table, strategy == PKM_STRATEGY_LOCK, rows);
  return sizeof(pkmi_scratch) + pkmi_larger(partitions ? pkmi_list_bytes(table, rows) : 0, grouping_bytes(table, rows));
}

static void add_phase(pkmi_gpu_plan *plan, unsigned kernels, uint64_t begin, uint64_t end, uint64_t length) {
  plan->phases[plan->phase_count++] = (pkmi_phase){.kernels = kernels, .begin = begin, .end = end, .length = length};
}

/* One phase for the full parts of MOST_GROUPED_ROWS, and one for the remainder. */
static void plan_features(const pkmi_job *job, const pkmi_gpu *gpu, pkmi_gpu_plan *plan) {
  const pkm_table *table = &job->reducer.select.table;
  uint64_t rows = job->source.rows;
  int may_group =
      grouping_bytes(table, rows) && !fits_l2(table, gpu) && job->reducer.features >= LEAST_GROUPED_FEATURES;
  for (uint64_t begin = 0, end; begin < rows; begin = end) {
    uint64_t length = pkmi_smaller(rows - begin, MOST_GROUPED_ROWS);
    int groups = may_group && length >= 2 * job->source.index_limit;
    end = rows - (rows - begin) % length;
    add_phase(plan, PKMI_FEATURES | (groups ? PKMI_GROUP_ROWS : 0), begin, end, length);
  }
}

/* The rows that fill most cells, and so make cull bounds worth building. Times are flat within a factor of two of
 * these, and of the growth below. */
static uint64_t filling_rows(const pkm_table *table, unsigned kernels) {
  uint64_t rows = table->cells * (kernels & PKMI_PARTITION ? 6 + 4 * table->n : 10 + 2 * table->n);
  return pkmi_larger(rows, LEAST_PHASE_ROWS);
}

/* How many rows the next phase would like, after `done`. A longer phase lets more rows past older bounds. */
static uint64_t phase_rows(const pkm_table *table, unsigned kernels, uint64_t done, uint64_t left) {
  if ((kernels & PKMI_BLOCK_TABLES) || done >= ROWS_FOR_FINAL_BOUNDS * slots_of(table)) return left;
  uint64_t filling = filling_rows(table, kernels);
  if (done < filling) return left < 2 * filling && (kernels & PKMI_SWEEP) ? left : filling;
  uint64_t rows = (kernels & PKMI_SWEEP) && table->n == 1 ? 3 * done : done / 2 * 3;
  return left < rows + (done + rows) / 2 ? left : rows;
}

/* While a table fills, most rows pass a look unless its cells are crowded. For n = 1 the queue's own look costs no
 * more, except that it reads both halves of a wide word. */
static unsigned least_looked(const pkmi_job *job, unsigned kernels) {
  const pkm_table *table = &job->reducer.select.table;
  if (kernels & PKMI_PARTITION) return 100;
  if (kernels & PKMI_CULL_BOUNDS) return table->n > 1 || table->wide ? 64 : 0;
  return table->n > 1 && job->source.rows > 2 * table->cells ? 64 : 0;
}

/* Cuts a sweep into phases. The first fills the table, and each of the others begins by building cull bounds. */
static void add_sweep(const pkmi_job *job, pkmi_phase phase, pkmi_gpu_plan *plan) {
  const pkm_table *table = &job->reducer.select.table;
  uint64_t tile_rows = pkmi_tile_rows(pkmi_table_mode(table));
  uint64_t filled = pkmi_divide_up(filling_rows(table, phase.kernels), tile_rows);
  uint64_t tiles = phase.sweep.order.count;
  for (unsigned count = 1; phase.begin < tiles; count++, phase.begin = phase.end) {
    if (phase.begin >= filled) pkmi_budget_cull_bounds(table, &phase);
    phase.least_looked = least_looked(job, phase.kernels);
    uint64_t done = phase.begin * tile_rows;
    uint64_t left = tiles - phase.begin;
    uint64_t wanted = pkmi_divide_up(phase_rows(table, phase.kernels, done, job->source.rows - done), tile_rows);
    phase.length = pkmi_round_up(count < PKMI_MOST_SWEEP_PHASES ? wanted : left, phase.sweep.blocks);
    phase.end = phase.begin + phase.length;
    if (phase.kernels & PKMI_PARTITION) {
      /* A part should fit the lists even if no row is culled. A longer phase runs in equal parts. */
      const pkmi_buckets *buckets = &phase.buckets;
      uint64_t records = (uint64_t)(buckets->capacity - buckets->depth * phase.sweep.blocks) << buckets->shift;
      uint64_t most = pkmi_larger(records / 50 * 49 / tile_rows, 1);
      if (phase.length > most / 4 * 3) {
        phase.length = pkmi_divide_up(left, pkmi_divide_up(left, most));
        phase.end = phase.begin >= filled ? tiles : pkmi_round_up(filled, phase.length);
      }
    }
    phase.end = pkmi_smaller(phase.end, tiles);
    plan->phases[plan->phase_count++] = phase;
  }
}

static void plan_sweep(const pkmi_job *job, const pkmi_gpu *gpu, pkmi_gpu_plan *plan) {
  const pkm_table *table = &job->reducer.select.table;
  int locked = job->reducer.select.locks != NULL;
  uint64_t rows = job->source.rows;
  pkmi_order order = pkmi_order_of(&job->reducer, pkmi_divide_up(rows, pkmi_tile_rows(pkmi_table_mode(table))));
  unsigned blocks = (unsigned)pkmi_smaller((unsigned)gpu->multiprocessors, order.count);
  pkmi_sweep sweep = {order, blocks, (unsigned)pkmi_tile_at(order, blocks), (unsigned)gpu->shared_bytes};
  pkmi_phase phase = {.kernels = PKMI_SWEEP, .sweep = sweep};
  pkmi_phase partition = {.kernels = PKMI_PARTITION | (table->n > 1 ? PKMI_OWNER_LISTS : PKMI_REDUCE_BUCKETS),
                          .sweep = sweep};

  int fits_shared = table->cells <= pkmi_sweep_room(table, &sweep) / pkmi_shared_cell_bytes(table);
  if (fits_shared && !locked && rows >= ROWS_FOR_BLOCK_TABLES * slots_of(table) * blocks) {
    phase.kernels = PKMI_BLOCK_TABLES;
  } else if (!fits_l2(table, gpu) && may_partition(table, locked, rows) &&
             pkmi_budget_buckets(table, rows, &partition)) {
    /* The sample is sized so that half of it repeats when rows spread evenly over a table that just fits L2. Sliced
     * buckets cost twice as much, and so give way sooner. */
    unsigned draws = (unsigned)pkmi_round_up((uint64_t)gpu->l2_bytes / 8 * 5 / PKMI_SAMPLE_SPAN + 1, 256);
    add_phase(plan, PKMI_SAMPLE, 0, draws, draws);
    partition.gate = (pkmi_gate){draws * (partition.buckets.slices > 1 ? 25 : 45) / 100, 0};
    add_sweep(job, partition, plan);
    phase.gate = (pkmi_gate){partition.gate.crowded_from, 1};
  }
  add_sweep(job, phase, plan);
}

/* Under locks, a sweep's queue only delays rows while most of them win. */
static int repays_sweep(const pkmi_job *job, const pkmi_gpu *gpu) {
  const pkmi_select *select = &job->reducer.select;
  uint64_t rows = job->source.rows;
  return rows >= pkmi_larger(LEAST_SWEPT_ROWS, (unsigned)gpu->multiprocessors * (pkmi_u64)SWEPT_ROWS_EACH) &&
         (!select->locks || rows > select->table.cells);
}

void pkmi_plan_for_gpu(const pkmi_job *job, const pkmi_gpu *gpu, pkmi_gpu_plan *plan) {
  const pkmi_reducer *reducer = &job->reducer;
  uint64_t rows = job->source.rows;
  uint64_t values = rows * reducer->features;
  /* Only the direct kernels number cells and tiles in 64 bits. */
  int fits_32_bits = reducer->cells - 1 < INT32_MAX && values < 1ULL << 37;
  plan->phase_count = 0;
  if (is_sparse(rows, reducer)) add_phase(plan, PKMI_OPEN_SPARSE, 0, rows, rows);
  if (fits_one_block(rows, reducer)) {
    add_phase(plan, PKMI_ONE_BLOCK, 0, rows, rows);
  } else if (fits_32_bits && reducer->features > 1 && job->source.kind == PKM_BY_INDEX &&
             values >= LEAST_STRIP_VALUES) {
    plan_features(job, gpu, plan);
  } else if (fits_32_bits && reducer->features == 1 && repays_sweep(job, gpu)) {
    plan_sweep(job, gpu, plan);
  } else {
    add_phase(plan, PKMI_DIRECT_SELECT, 0, rows, rows);
    /* A thread that waits for a lock would hold up its later values. */
    plan->phases[plan->phase_count - 1].sweep.blocks =
        reducer->select.locks ? UINT32_MAX : (unsigned)gpu->multiprocessors * DIRECT_BLOCKS_EACH;
  }
  if (is_sparse(rows, reducer)) add_phase(plan, PKMI_CLOSE_SPARSE, 0, rows, rows);
}
