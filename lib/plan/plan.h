/* Turns a keyed job and a device's properties into a plan: plain data, which an executor runs. No choice changes the
 * result. */
#ifndef LIB_PLAN_PLAN_H
#define LIB_PLAN_PLAN_H

#include "lib/core/job.h"
#include "lib/core/phase.h"

typedef struct {
  int multiprocessors;
  int shared_bytes; /* the most that a block may have */
  int l2_bytes;
} pkmi_gpu;

/* A sample, and a sweep for each of its answers. */
enum { PKMI_MOST_SWEEP_PHASES = 8, PKMI_MOST_PHASES = 1 + 2 * PKMI_MOST_SWEEP_PHASES };

typedef struct {
  unsigned phase_count;
  pkmi_phase phases[PKMI_MOST_PHASES];
} pkmi_gpu_plan;

void pkmi_plan_for_gpu(const pkmi_job *job, const pkmi_gpu *gpu, pkmi_gpu_plan *plan);

/* Whether every GPU clears, reduces and decodes the job in one launch. */
int pkmi_fits_one_block(const pkmi_job *job);

/* The workspace that any plan to select from up to `rows` rows may use, on any GPU. A multiple of 16. */
size_t pkmi_scratch_bytes(const pkm_table *table, pkm_strategy strategy, uint64_t rows);

/* CPU threads take tiles of this many rows, in this order. */
typedef struct {
  uint64_t tile_rows;
  pkmi_order order;
  int is_alone; /* one thread takes them all, and so needs no atomics */
} pkmi_cpu_plan;

pkmi_cpu_plan pkmi_plan_for_cpu(const pkmi_job *job, uint64_t most_threads);

static inline uint64_t pkmi_tile_at(pkmi_order order, uint64_t step) {
  return (uint64_t)((__uint128_t)step * order.stride % order.count);
}

#endif
