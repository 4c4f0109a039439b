/* Chooses the kernels for a job, from its sizes and the GPU's properties. No choice changes the result. */
#ifndef LIB_SRC_PLAN_H
#define LIB_SRC_PLAN_H

#include "kernels/shapes.h"

enum { PKMI_MOST_PHASES = 12 };

typedef struct {
  int multiprocessors;
  int shared_bytes; /* the most that a block may have */
  int l2_bytes;
} pkmi_gpu;

/* With no phases, the direct kernel does the job. */
typedef struct {
  unsigned phase_count;
  pkmi_sweep phases[PKMI_MOST_PHASES];
} pkmi_plan;

/* The scratch that any plan for up to `rows` rows may use, on any GPU. A multiple of 16. */
size_t pkmi_scratch_bytes(const pkm_table *table, uint64_t rows);

void pkmi_make_plan(const pkmi_job *job, const pkmi_gpu *gpu, void *scratch, pkmi_plan *plan);

pkmi_scramble pkmi_scramble_of(uint64_t count);

/* The piece that a step visits. */
uint64_t pkmi_scrambled(pkmi_scramble order, uint64_t step);

#endif
