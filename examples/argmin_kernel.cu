// The smallest use of the header: the nearest point in each pixel, and its row.
#include "common.cuh"

// This is all that a kernel needs.
#include <packmin.h>

__global__ void nearest(pkm_word *best, const unsigned *pixel, const float *depth, unsigned count) {
  unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < count) pkm_argmin_f32(&best[pixel[i]], depth[i], i);
}

__managed__ pkm_word best[3];
__managed__ unsigned pixel[] = {0, 2, 0, 2};
__managed__ float depth[] = {3.5F, 7, 1.25F, 7};

int main() {
  wait_for_gpu();
  cudaMemset(best, 0xFF, sizeof best);
  nearest<<<1, 32>>>(best, pixel, depth, 4);
  wait_for_gpu();
  for (int i = 0; i < 3; i++) {
    printf("group %d: %g in row %lld\n", i, pkm_value_f32(PKM_MIN, best[i]), pkm_row(PKM_MIN, best[i]));
  }
}
