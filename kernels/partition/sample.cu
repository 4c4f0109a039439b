// Tells whether rows crowd into a part of a large table, which L2 then serves better than buckets do. It counts how
// many of a few random rows fall in a span of the table that another has touched.
#include "kernels/read/row.cuh"

static __global__ void take_sample(const __grid_constant__ pkmi_job job, pkmi_sample *sample) {
  const pkm_table &table = job.reducer.select.table;
  pkmi_u64 random = (first_item() + 1) * 0x9E3779B97F4A7C15ULL;
  random = (random ^ random >> 32) * 0xD6E8FEB86659FD93ULL;
  pkmi_u64 cell = read_cell(job.source, __umul64hi(random, job.source.rows), false);
  bool repeat = cell == PKMI_NO_CELL;
  if (!repeat) {
    pkmi_u64 span = cell * table.n * pkmi_word_bytes(pkmi_table_mode(&table)) / PKMI_SAMPLE_SPAN;
    unsigned bit = 1U << span % 32;
    repeat = atomicOr(&sample->seen[span % PKMI_SAMPLE_BITS / 32], bit) & bit;
  }
  int repeats = __syncthreads_count(repeat);
  if (threadIdx.x == 0) atomicAdd(&sample->repeats, (unsigned)repeats);
}

cudaError_t pkmi_launch_sample(const pkmi_job *job, const pkmi_phase *phase, pkmi_scratch *scratch,
                               cudaStream_t stream) {
  pkmi_sample *sample = &scratch->sample;
  cudaError_t error = cudaMemsetAsync(sample, 0, sizeof *sample, stream);
  return error ? error : launch(take_sample, item_blocks(phase->length), ITEM_THREADS, 0, stream, *job, sample);
}
