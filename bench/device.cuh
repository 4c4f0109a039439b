// What the keyed benchmark's own kernels share.
#ifndef BENCH_DEVICE_CUH
#define BENCH_DEVICE_CUH

#include "bench/bench.h"
#include "bench/common.cuh"

// Datashader's mapping, for a point in the unit square.
static __device__ __forceinline__ unsigned cell_at(const bench_job &job, float x, float y) {
  return min((unsigned)((double)y * job.height), job.height - 1) * job.width +
         min((unsigned)((double)x * job.width), job.width - 1);
}

// The order of the job's op, on plain numbers.
template <class Value>
static __device__ __forceinline__ bool beats(int op, Value a, u64 a_row, Value b, u64 b_row) {
  if (op == PKM_FIRST || op == PKM_LAST) return op == PKM_FIRST ? a_row < b_row : a_row > b_row;
  return a == b ? a_row < b_row : op == PKM_MIN ? a < b : a > b;
}

// Takes the next array from the job's scratch.
template <class Item>
static Item *carve(const bench_job *job, size_t *used, u64 count) {
  char *at = job->scratch + *used;
  *used += (count * sizeof(Item) + 255) / 256 * 256;
  MUST(*used <= job->scratch_bytes ? cudaSuccess : cudaErrorMemoryAllocation);
  return (Item *)at;
}

#endif
