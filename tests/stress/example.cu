// Puts a user's own argmin kernel under the stress tester. It is the example in docs/stress.md.
#include <packmin/stress.h>

__global__ void mine(pkm_stress_batch b) {
  for (unsigned i = blockIdx.x * blockDim.x + threadIdx.x; i < b.count; i += gridDim.x * blockDim.x)
    pkm_argmin_f32((pkm_word *)b.table + b.cell[i], ((const float *)b.value)[i], (unsigned)b.row[i]);
}

int main(int argc, char **argv) { return pkm_stress_kernel(mine, PKM_F32, PKM_MIN, argc, argv); }
