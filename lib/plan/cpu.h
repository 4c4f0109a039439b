/* The plan of a request on the CPU. */
#ifndef LIB_PLAN_CPU_H
#define LIB_PLAN_CPU_H

#include "lib/plan/plan.h"

/* Threads take tiles of this many rows, in this order. */
typedef struct {
  uint64_t tile_rows;
  pkmi_order order;
  int is_alone; /* one thread takes them all, and so needs no atomics */
} pkmi_cpu_plan;

/* The request has rows. */
pkmi_cpu_plan pkmi_plan_for_cpu(const pkmi_request *request, uint64_t most_threads);

/* The bytes at the start of the workspace that the plan may use. The reducers' one-shot planes are not placed yet. */
size_t pkmi_cpu_scratch_bytes(const pkmi_request *request, uint64_t most_threads);

#endif
