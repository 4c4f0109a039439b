// What the CUDA examples share: repeatable inputs, and a wait that reports errors.
#ifndef EXAMPLES_COMMON_CUH
#define EXAMPLES_COMMON_CUH

#include <stdio.h>
#include <stdlib.h>

static inline __host__ __device__ unsigned scrambled(unsigned i) {
  i *= 2654435761U;
  return (i ^ i >> 15) * 2246822519U >> 8;
}

static inline void wait_for_gpu() {
  cudaError_t error = cudaDeviceSynchronize();
  if (error == cudaSuccess) error = cudaGetLastError();
  if (error == cudaSuccess) return;
  (void)fprintf(stderr, "CUDA failed: %s\n", cudaGetErrorString(error));
  exit(1);
}

#endif
