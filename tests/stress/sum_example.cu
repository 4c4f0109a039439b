// Puts a kernel that sums floats under the stress tester.
#include <packmin/stress.h>

__global__ void __launch_bounds__(1024) my_sum(pkm_stress_batch b) {
  for (unsigned i = blockIdx.x * blockDim.x + threadIdx.x; i < b.count; i += gridDim.x * blockDim.x) {
    pkm_add_f32((pkm_sum_f32 *)b.table + b.cell[i], ((const float *)b.value)[i]);
  }
}

int main(int argc, char **argv) {
  pkm_stress_subject subject = {sizeof subject, PKM_CUDA, PKM_F32, PKM_SUM};
  subject.reduce = [](const pkm_stress_batch *b) { my_sum<<<b->blocks, b->threads>>>(*b); };
  return pkm_stress_main(&subject, argc, argv);
}
