// What the benchmark's own kernels share: a parallel loop, a hash, and the plain meaning of a job.
#ifndef BENCH_HARNESS_DEVICE_CUH
#define BENCH_HARNESS_DEVICE_CUH

#include "bench/harness/job.h"

typedef unsigned long long u64;

template <class Body>
static __global__ void __launch_bounds__(256) each_kernel(u64 count, Body body) {
  u64 i = (u64)blockIdx.x * blockDim.x + threadIdx.x;
  if (i < count) body(i);
}

// Runs body(0) .. body(count - 1), a thread for each.
template <class Body>
static void each(u64 count, Body body) {
  each_kernel<<<(unsigned)(count / 256 + 1), 256>>>(count, body);
  MUST(cudaGetLastError());
}

// SplitMix64.
static __device__ __forceinline__ u64 mix(u64 x) {
  x += 0x9E3779B97F4A7C15ULL;
  x = (x ^ x >> 30) * 0xBF58476D1CE4E5B9ULL;
  x = (x ^ x >> 27) * 0x94D049BB133111EBULL;
  return x ^ x >> 31;
}

// Datashader's mapping, for a point in the unit square.
static __device__ __forceinline__ unsigned cell_at(const bench_job &job, float x, float y) {
  return min((unsigned)((double)y * job.height), job.height - 1) * job.width +
         min((unsigned)((double)x * job.width), job.width - 1);
}

// The order of an op, on plain numbers and their positions.
template <class Value>
static __device__ __forceinline__ bool beats(int op, Value a, u64 a_at, Value b, u64 b_at) {
  if (op == PKM_FIRST || op == PKM_LAST) return op == PKM_FIRST ? a_at < b_at : a_at > b_at;
  return a == b ? a_at < b_at : op == PKM_MIN ? a < b : a > b;
}

#endif
