/* Fits the sieve and the buckets into shared memory and the workspace. */
#ifndef LIB_SRC_FIT_H
#define LIB_SRC_FIT_H

#include "kernels/shapes.h"

typedef struct {
  pkmi_sieve_memory sieve;
  pkmi_sample sample;
  uint32_t lengths[PKMI_MOST_BUCKETS];
  _Alignas(16) char lists[]; /* pkmi_list_bytes of them, if there may be buckets */
} pkmi_scratch;

size_t pkmi_list_bytes(const pkm_table *table, uint64_t rows);

/* Sets sweep->buckets, or returns 0 if they cannot serve the job. */
int pkmi_fit_buckets(const pkmi_job *job, pkmi_scratch *scratch, pkmi_sweep *sweep);

/* Sets sweep->sieve, and gives a stage the rest of shared memory. */
void pkmi_fit_sieve(const pkm_table *table, pkmi_scratch *scratch, pkmi_sweep *sweep);

/* The shared memory that a sweep has beside its queues. */
unsigned pkmi_sweep_room(const pkm_table *table, const pkmi_sweep *sweep);

#endif
