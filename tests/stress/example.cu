// Puts a user's own argmin kernel under the stress tester. It is the example in docs/stress.md.
#include <packmin/stress.h>

__global__ void __launch_bounds__(1024) my_argmin(pkm_stress_batch b) {
  for (unsigned i = blockIdx.x * blockDim.x + threadIdx.x; i < b.count; i += gridDim.x * blockDim.x) {
    pkm_argmin_f32((pkm_word *)b.table + b.cell[i], ((const float *)b.value)[i], (unsigned)b.row[i]);
  }
}

static void launch(const pkm_stress_batch *b) { my_argmin<<<b->blocks, b->threads>>>(*b); }

int main(int argc, char **argv) {
  pkm_stress_subject subject = {sizeof subject};
  subject.device = PKM_CUDA;
  subject.type = PKM_F32;
  subject.op = PKM_MIN;
  subject.reduce = launch;
  return pkm_stress_main(&subject, argc, argv);
}
