/* The CPU back end: threads share the table, as a GPU's do. */
#include <packmin/detail/sizes.h>
#include <string.h>

#include "lib/src/call.h"
#include "lib/src/cpu_block.h"
#include "lib/src/dense.h"
#include "lib/src/scramble.h"
#include "lib/src/threads.h"

enum {
  STEP_ITEMS = 16384,
  TALLY_BITS = 9,
  PREFETCH_AHEAD = 24, /* rows: about one trip to the last-level cache */
};

typedef struct {
  const pkmi_job *job;
  pkmi_scramble order;
  uint64_t piece_rows;
} scrambled_job;

/* Most rows lose at a look. The rest are settled afterwards, so that no atomic stalls the run of looks. */
PKMI_INLINE void offer_block(int mode, const pkmi_job *job, unsigned count, unsigned feature, const pkmi_u64 *cells,
                             const pkmi_u64 *hi, const pkmi_u64 *lo) {
  uint64_t features = job->batch.features;
  uint64_t n = job->table.n;
  char *last = pkmi_slot(mode, job->table.words, feature * n + n - 1);
  const char *last_hi = last + (mode & PKMI_WIDE ? offsetof(pkm_wide, hi) : 0);
  uint64_t pitch = features * n * pkmi_word_bytes(mode);
  uint16_t survivors[PKMI_BLOCK];
  unsigned survivor_count = 0;
  for (unsigned i = 0; i < count; i++) {
    pkmi_u64 ahead = cells[i + PREFETCH_AHEAD];
    if (ahead != PKMI_NO_CELL) __builtin_prefetch(last + ahead * pitch);
    if (cells[i] == PKMI_NO_CELL) continue;
    survivors[survivor_count] = (uint16_t)i;
    survivor_count += hi[i] <= pkmi_load_64(mode, (const pkmi_u64 *)(last_hi + cells[i] * pitch));
  }
  /* Under last, later rows win: taking them first lets the others lose at a look. */
  for (unsigned k = 0; k < survivor_count; k++) {
    unsigned i = survivors[job->table.op == PKM_LAST ? survivor_count - 1 - k : k];
    pkm_wide word = mode & PKMI_WIDE ? pkmi_halves(hi[i], lo[i]) : pkmi_lift(hi[i]);
    pkmi_settle(mode, job, cells[i] * features + feature, word);
  }
}

/* Counts wait here, so that threads do not fight over a crowded cell's. A cell that needs the place sends them on. */
typedef struct {
  pkmi_u64 cell, count;
} tally;

static void send_tally(const pkmi_job *job, tally waiting) {
  if (waiting.count) __atomic_fetch_add((pkmi_u64 *)job->table.words + waiting.cell, waiting.count, __ATOMIC_RELAXED);
}

static void count_block(const pkmi_job *job, unsigned count, unsigned feature, const pkmi_u64 *cells,
                        const pkmi_u64 *hi, tally *tallies) {
  for (unsigned i = 0; i < count; i++) {
    if (cells[i] == PKMI_NO_CELL || hi[i] == PKM_EMPTY) continue;
    pkmi_u64 cell = cells[i] * job->batch.features + feature;
    tally *waiting = &tallies[cell * 0x9E3779B97F4A7C15ULL >> (64 - TALLY_BITS)];
    if (waiting->cell != cell) {
      __builtin_prefetch((pkmi_u64 *)job->table.words + cell, 1);
      send_tally(job, *waiting);
      *waiting = (tally){cell, 0};
    }
    waiting->count++;
  }
}

static void reduce_piece(const void *work, uint64_t step) {
  const scrambled_job *scrambled = work;
  const pkmi_job *job = scrambled->job;
  uint64_t first = pkmi_scrambled(scrambled->order, step) * scrambled->piece_rows;
  uint64_t end = pkmi_smaller(first + scrambled->piece_rows, job->batch.rows);
  pkmi_u64 cells[PKMI_BLOCK + PREFETCH_AHEAD];
  pkmi_u64 hi[PKMI_BLOCK];
  pkmi_u64 lo[PKMI_BLOCK];
  tally tallies[1 << TALLY_BITS] = {{0, 0}};
  for (; first < end; first += PKMI_BLOCK) {
    unsigned count = (unsigned)pkmi_smaller(PKMI_BLOCK, end - first);
    pkmi_read_cells(job, first, count, cells);
    for (unsigned i = count; i < count + PREFETCH_AHEAD; i++) cells[i] = PKMI_NO_CELL;
    for (unsigned feature = 0; feature < job->batch.features && job->table.cells; feature++) {
      pkmi_read_words(job, first, count, feature, hi, lo);
      if (job->counting) {
        count_block(job, count, feature, cells, hi, tallies);
      } else if (job->table.wide) {
        offer_block(PKMI_WIDE, job, count, feature, cells, hi, lo);
      } else {
        offer_block(PKMI_NARROW, job, count, feature, cells, hi, lo);
      }
    }
  }
  for (size_t i = 0; job->counting && i < 1 << TALLY_BITS; i++) send_tally(job, tallies[i]);
}

static pkm_status reduce(const pkmi_call *call, pkmi_job *job) {
  pkmi_strays strays = {0, 0};
  job->strays = &strays;
  uint64_t piece_rows = pkmi_divide_up(STEP_ITEMS, job->batch.features);
  scrambled_job scrambled = {job, pkmi_scramble_of(job->table.op, pkmi_divide_up(job->batch.rows, piece_rows)),
                             piece_rows};
  pkmi_in_parallel(call->context.threads, scrambled.order.count, reduce_piece, &scrambled);
  job->strays = NULL;
  return pkmi_report(call, strays);
}

static void map_step(const void *work, uint64_t step) {
  const pkmi_map map = *(const pkmi_map *)work;
  pkmi_map_items(&map, step * STEP_ITEMS, pkmi_smaller((step + 1) * STEP_ITEMS, map.items), 1);
}

static pkm_status map(const pkmi_call *call, const pkmi_map *work) {
  pkmi_in_parallel(call->context.threads, pkmi_divide_up(work->items, STEP_ITEMS), map_step, work);
  return PKM_OK;
}

static pkm_status dense(const pkmi_call *call, const pkmi_dense_job *job, const pkmi_dense_shape *shape) {
  if (job->n > 1) {
    pkmi_top_on_cpu(job, call->context.threads);
  } else {
    pkmi_fold_on_cpu(job, &shape->tiling, call->context.threads);
  }
  return PKM_OK;
}

static pkm_status set_ones(const pkmi_call *call, void *data, size_t bytes) {
  (void)call;
  memset(data, 0xFF, bytes);
  return PKM_OK;
}

static pkm_status nothing_to_do(const pkmi_call *call) {
  (void)call;
  return PKM_OK;
}

const pkmi_backend pkmi_cpu = {nothing_to_do, set_ones, reduce, map, dense, nothing_to_do};
