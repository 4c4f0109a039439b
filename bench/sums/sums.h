/* The sums suite's GPU code: its reference and its peers. */
#ifndef BENCH_SUMS_SUMS_H
#define BENCH_SUMS_SUMS_H

#include "bench/harness/job.h"

#ifdef __cplusplus
extern "C" {
#endif

/* The op of a job with four outputs, one after another: int64 counts, and the f32 mean, min and max. */
enum { SUMMARY = 1000, SUMMARY_PARTS = 4 };

/* One right output. A double holds any of them exactly. */
typedef struct {
  double value;
  double slack; /* the most that rounding can move it, in any order of addition */
} expectation;

static inline __host__ __device__ void *summary_part(const bench_job *job, unsigned part) {
  return (char *)job->out_values + (part ? part + 1 : 0) * job->slots * sizeof(float);
}

/* Sorts the rows' cells, and makes the job's offsets from them. */
void make_offsets(bench_job job);

/* Fills the job's `expected`. */
void work_out_sums(bench_job job);

int sums_are_right(const bench_job *job, int may_vary);

job_function with_header_sum, with_atomics, with_warp_atomics, with_block_tables, with_sort_and_reduce,
    with_segmented_sum;

#ifdef __cplusplus
}
#endif

#endif
