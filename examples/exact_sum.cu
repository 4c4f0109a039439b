// Sums by key with the same bits on every run. Large charges cancel here, and atomicAdd would lose the small ones.
#include <packmin.h>

#include "common.cuh"

__global__ void deposit(pkm_sum_f32 *charge, const unsigned *cell, const float *amount, unsigned count) {
  unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < count) pkm_add_f32(&charge[cell[i]], amount[i]);
}

constexpr unsigned COUNT = 60000;

__managed__ pkm_sum_f32 charge[2];  // all zero, and so empty
__managed__ unsigned cell[COUNT];
__managed__ float amount[COUNT];

int main() {
  wait_for_gpu();
  const float pattern[] = {1e30F, 0.25F, -1e30F};
  for (unsigned i = 0; i < COUNT; i++) {
    cell[i] = i < COUNT / 4 ? 0 : 1;
    amount[i] = pattern[i % 3];
  }
  deposit<<<(COUNT + 255) / 256, 256>>>(charge, cell, amount, COUNT);
  wait_for_gpu();
  printf("%g %g\n", pkm_total_f32(&charge[0]), pkm_total_f32(&charge[1]));
}
