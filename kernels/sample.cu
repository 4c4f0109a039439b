// Counts how many of a few random rows fall in a span of the table that another has touched.
#include "kernels/row.cuh"

static __global__ void take_sample(const __grid_constant__ pkmi_job job, pkmi_sample *sample) {
  pkmi_u64 random = (first_item() + 1) * 0x9E3779B97F4A7C15ULL;
  random = (random ^ random >> 32) * 0xD6E8FEB86659FD93ULL;
  pkmi_u64 cell = cell_of(job, __umul64hi(random, job.batch.rows), 0, false);
  bool repeat = cell == PKMI_NO_CELL;
  if (!repeat) {
    pkmi_u64 span = cell * job.table.n * pkmi_word_bytes(pkmi_table_mode(&job.table)) / PKMI_SAMPLE_SPAN;
    unsigned bit = 1U << span % 32;
    repeat = atomicOr(&sample->seen[span % PKMI_SAMPLE_BITS / 32], bit) & bit;
  }
  int repeats = __syncthreads_count(repeat);
  if (threadIdx.x == 0) atomicAdd(&sample->repeats, (unsigned)repeats);
}

cudaError_t pkmi_launch_sample(const pkmi_job *job, const pkmi_gate *gate, cudaStream_t stream) {
  cudaError_t error = cudaMemsetAsync(gate->sample, 0, sizeof *gate->sample, stream);
  return error ? error : launch(take_sample, gate->rows / ITEM_THREADS, ITEM_THREADS, 0, stream, *job, gate->sample);
}
