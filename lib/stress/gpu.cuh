// Error checks, streams and a grid-stride loop, for the stress tester's CUDA files.
#ifndef LIB_STRESS_GPU_CUH
#define LIB_STRESS_GPU_CUH

#include "lib/stress/random.h"
#include "lib/stress/watchdog.h"

static inline void must_succeed(cudaError_t error, const char *call) {
  if (error != cudaSuccess) stress_fail(call, cudaGetErrorString(error));
}

#define MUST(call) must_succeed(call, #call)

// Batches take turns on a few streams, so that whole kernels race on the table too.
static inline cudaStream_t next_stream() {
  static cudaStream_t streams[4];
  static unsigned turn;
  cudaStream_t &stream = streams[turn++ % LENGTH(streams)];
  if (!stream) MUST(cudaStreamCreate(&stream));
  return stream;
}

#define EACH_INDEX(i, count) \
  for (uint64_t i = (uint64_t)blockIdx.x * blockDim.x + threadIdx.x; i < (count); i += (uint64_t)gridDim.x * blockDim.x)

#endif
