/* Divides a GPU call's shared memory and workspace between the cull bounds and the partition's buckets. */
#ifndef LIB_PLAN_BUDGET_H
#define LIB_PLAN_BUDGET_H

#include "lib/core/phase.h"

/* The workspace for the buckets' lists. */
size_t pkmi_list_bytes(const pkm_table *table, uint64_t rows);

/* The shared memory that a sweep has beside its queues. */
unsigned pkmi_sweep_room(const pkm_table *table, const pkmi_sweep *sweep);

/* Sets phase->buckets, or returns 0 if buckets cannot serve this table. */
int pkmi_budget_buckets(const pkm_table *table, uint64_t rows, pkmi_phase *phase);

/* Adds cull bounds to a phase. A partition's stage gets the shared memory that they leave. */
void pkmi_budget_cull_bounds(const pkm_table *table, pkmi_phase *phase);

#endif
