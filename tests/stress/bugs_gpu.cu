// Runs one of the deliberately wrong reductions over a batch on the GPU.
#include "lib/stress/gpu.cuh"
#include "tests/stress/wrong_reductions.h"

static __global__ void __launch_bounds__(1024) reduce_rows_badly(known_bug bug, const pkm_stress_batch batch) {
  start_delays(1);
  EACH_INDEX(i, batch.count) reduce_badly(bug, &batch, i);
}

void reduce_badly_on_gpu(const pkm_stress_batch *batch) {
  reduce_rows_badly<<<batch->blocks, batch->threads>>>(*(const known_bug *)batch->user, *batch);
}
