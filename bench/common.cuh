// Device code that the keyed and the dense benchmark share.
#ifndef BENCH_COMMON_CUH
#define BENCH_COMMON_CUH

#include "bench/common.h"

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

static __device__ __forceinline__ u64 mix(u64 x) {
  x += 0x9E3779B97F4A7C15ULL;
  x = (x ^ x >> 30) * 0xBF58476D1CE4E5B9ULL;
  x = (x ^ x >> 27) * 0x94D049BB133111EBULL;
  return x ^ x >> 31;
}

#endif
