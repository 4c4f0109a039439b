#include "lib/src/plan.h"

#include <stdlib.h>
static double T(const char *name, double d) {
  const char *s = getenv(name);
  return s ? atof(s) : d;
}

static uint64_t divide_up(uint64_t a, uint64_t b) { return (a + b - 1) / b; }

static uint64_t round_up(uint64_t a, uint64_t multiple) { return divide_up(a, multiple) * multiple; }

static uint64_t smaller(uint64_t a, uint64_t b) { return a < b ? a : b; }

static uint64_t larger(uint64_t a, uint64_t b) { return a > b ? a : b; }

static int coprime(uint64_t a, uint64_t b) {
  while (b) {
    uint64_t rest = a % b;
    a = b;
    b = rest;
  }
  return a == 1;
}

/* A stride of count / phi spreads every stretch of steps evenly over the input. */
pkmi_scramble pkmi_scramble_of(uint64_t count) {
  uint64_t stride = (uint64_t)((double)count * 0.6180339887498949);
  while (!coprime(count, stride)) stride++;
  return (pkmi_scramble){count, stride};
}

uint64_t pkmi_scrambled(pkmi_scramble order, uint64_t step) {
  return (uint64_t)((__uint128_t)step * order.stride % order.count);
}

size_t pkmi_scratch_bytes(const pkm_table *table, uint64_t rows) {
  (void)table;
  (void)rows;
  return sizeof(pkmi_sieve_memory);
}

/* The finest sieve that fits. Open bits come first, and may take four fifths of the room. */
static pkmi_sieve shape_sieve(uint64_t cells, unsigned room, void *scratch) {
  pkmi_sieve sieve = {scratch, 0, 0, 0};
  while (divide_up(cells, 1ULL << sieve.group_shift) > smaller(PKMI_MOST_GROUPS, room * 8 / 5 * 4)) sieve.group_shift++;
  for (sieve.tile_shift = sieve.group_shift;; sieve.tile_shift++) {
    uint64_t whole = larger(128, 8ULL << (sieve.tile_shift - sieve.group_shift));
    sieve.groups = (unsigned)round_up(divide_up(cells, 1ULL << sieve.group_shift), whole);
    if (pkmi_sieve_tiles(&sieve) <= PKMI_MOST_TILES && pkmi_sieve_bytes(&sieve) <= room) return sieve;
  }
}

void pkmi_make_plan(const pkmi_job *job, const pkmi_gpu *gpu, void *scratch, pkmi_plan *plan) {
  const pkm_table *table = &job->table;
  int mode = pkmi_table_mode(table);
  uint64_t rows = job->batch.rows;
  uint64_t chunk_rows = (uint64_t)pkmi_lane_rows(mode) * PKMI_LANES;
  plan->phase_count = 0;
  /* A sweep counts cells and chunks in 32 bits. */
  int sweepable = job->batch.features == 1 && table->cells > 0 && table->cells < UINT32_MAX && rows >> 37 == 0;
  if (!sweepable || job->counting || rows < T("DIRECT", 1 << 16)) return;

  pkmi_sweep sweep = {.piece_shift = T("PIECE", 3), .shared_limit = (unsigned)gpu->shared_bytes};
  uint64_t piece_rows = chunk_rows << sweep.piece_shift;
  sweep.order = pkmi_scramble_of(divide_up(rows, piece_rows));
  sweep.end = sweep.order.count;
  sweep.blocks = (unsigned)smaller((uint64_t)gpu->multiprocessors, divide_up(rows, chunk_rows * PKMI_SWEEP_WARPS));

  unsigned room = sweep.shared_limit - pkmi_queue_bytes(mode);
  uint64_t slots = table->cells * table->n;
  if (!job->locks && slots * pkmi_word_bytes(mode) <= room && rows >= T("OWN", 4) * slots * sweep.blocks) {
    sweep.culling = PKMI_BY_OWN_TABLE;
    plan->phases[plan->phase_count++] = sweep;
    return;
  }

  sweep.sieve = shape_sieve(table->cells, smaller(room, T("ROOM", 165) * 1024), scratch);
  uint64_t wave = (uint64_t)sweep.blocks * PKMI_SWEEP_WARPS >> sweep.piece_shift;
  uint64_t first_rows = larger(table->cells * (T("FIRST", 6) + 2 * table->n), T("LEAST", 1 << 21));
  uint64_t end = round_up(divide_up(first_rows, piece_rows), wave);
  for (;; sweep.culling = PKMI_BY_SIEVE) {
    int is_last = end * 3 / 2 > sweep.order.count || plan->phase_count + 1 == smaller(PKMI_MOST_PHASES, T("PHASES", 5));
    sweep.end = is_last ? sweep.order.count : end;
    plan->phases[plan->phase_count++] = sweep;
    if (is_last) return;
    sweep.begin = end;
    end = round_up(end * T("GROW", 2), wave);
  }
}
