// The kernel that adds a stress batch through <packmin.h>, directly or through a table in shared memory.
#include "lib/stress/adds.h"
#include "lib/stress/gpu.cuh"

// With SHARED, a block adds its rows to `words` words of shared memory, and then merges those into the global table.
template <bool SHARED>
static __global__ void __launch_bounds__(1024)
    add_rows(const pkm_stress_batch batch, pkm_type type, unsigned words, uint32_t delay_seed) {
  extern __shared__ unsigned long long block_sums[];
  if ((uint64_t)blockIdx.x * blockDim.x >= batch.count) return;
  if (SHARED) {
    for (unsigned i = threadIdx.x; i < words; i += blockDim.x) block_sums[i] = 0;
    __syncthreads();
  }
  start_delays(delay_seed);

  EACH_INDEX(i, batch.count) add_row(type, SHARED ? block_sums : batch.table, &batch, i);
  if (SHARED) {
    __syncthreads();
    for (unsigned cell = threadIdx.x; cell < batch.cells; cell += blockDim.x) {
      merge_cell(type, batch.table, block_sums, cell);
    }
  }
}

void stress_add_on_gpu(const pkm_stress_batch *batch) {
  cudaStream_t stream = next_stream();
  const stress_call &call = *(const stress_call *)batch->user;
  unsigned words = call.shared ? (unsigned)batch->cells * call.table.n : 0;
  auto *kernel = call.shared ? add_rows<true> : add_rows<false>;
  kernel<<<batch->blocks, batch->threads, words * sizeof(uint64_t), stream>>>(*batch, call.table.type, words,
                                                                              call.delay_seed);
  MUST(cudaGetLastError());
}
