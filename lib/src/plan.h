/* Chooses the kernels for a job, from its sizes and the GPU's properties. No choice changes the result. */
#ifndef LIB_SRC_PLAN_H
#define LIB_SRC_PLAN_H

#include "kernels/shapes.h"

typedef struct {
  int multiprocessors;
  int shared_bytes; /* the most that a block may have */
  int l2_bytes;
} pkmi_gpu;

typedef struct {
  const pkmi_job *job;
  void *scratch;
  pkmi_sweep phase;
} pkmi_plan;

/* The scratch that any plan for up to `rows` rows may use, on any GPU. A multiple of 16. */
size_t pkmi_scratch_bytes(const pkm_table *table, pkm_strategy strategy, uint64_t rows);

typedef enum { PKMI_DIRECT, PKMI_SWEEP, PKMI_FEATURES } pkmi_route;

pkmi_route pkmi_route_of(const pkmi_job *job);

/* How to take the next rows of features, from `first` on. */
pkmi_grouping pkmi_plan_features(const pkmi_job *job, const pkmi_gpu *gpu, void *scratch, uint64_t first);

/* Returns how many plans to queue. If there are two, their gates share a sample, which lets one of them run. */
unsigned pkmi_plan_sweep(const pkmi_job *job, const pkmi_gpu *gpu, void *scratch, pkmi_plan plans[2]);

/* Sets plan->phase to the first phase, and then to each of the others. Returns 0 after the last. */
int pkmi_next_phase(pkmi_plan *plan);

#endif
