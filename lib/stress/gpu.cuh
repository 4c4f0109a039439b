// Error checks and a grid-stride loop, for the stress tester's CUDA files.
#ifndef LIB_STRESS_GPU_CUH
#define LIB_STRESS_GPU_CUH

#include "lib/stress/watchdog.h"

static inline void must_succeed(cudaError_t error, const char *call) {
  if (error != cudaSuccess) stress_fail(call, cudaGetErrorString(error));
}

#define MUST(call) must_succeed(call, #call)

#define EACH_INDEX(i, count) \
  for (uint64_t i = (uint64_t)blockIdx.x * blockDim.x + threadIdx.x; i < (count); i += (uint64_t)gridDim.x * blockDim.x)

#endif
