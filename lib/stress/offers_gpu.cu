// The kernel that offers a stress batch through <packmin.h>, directly or through a table in shared memory.
#include "lib/stress/gpu.cuh"
#include "lib/stress/offers.h"

static __host__ __device__ size_t words_bytes(const pkm_table &table) {
  return table.cells * table.n * (table.wide ? sizeof(pkm_wide) : sizeof(pkm_word));
}

// A block's table in shared memory holds the words, and then a lock for each cell.
static __host__ __device__ size_t block_table_bytes(const pkm_table &table) {
  return words_bytes(table) + table.cells * sizeof(pkm_lock);
}

// With SHARED, a block reduces its rows into shared memory, and then offers those words to the global table.
template <bool SHARED>
static __global__ void __launch_bounds__(1024) offer_rows(const pkm_stress_batch batch, const stress_call call) {
  extern __shared__ pkm_wide smem[];
  const pkm_table &table = call.table;
  pkm_lock *global_locks = (pkm_lock *)call.context.workspace;
  void *words = SHARED ? smem : batch.table;
  pkm_lock *locks = SHARED ? (pkm_lock *)((char *)smem + words_bytes(table)) : global_locks;
  if ((uint64_t)blockIdx.x * blockDim.x >= batch.count) return;
  if (SHARED) {
    for (unsigned i = threadIdx.x; i < block_table_bytes(table) / 4; i += blockDim.x) ((uint32_t *)smem)[i] = ~0U;
    __syncthreads();
  }
  start_delays(call.delay_seed);

  unsigned long long busy = 0;
  EACH_INDEX(i, batch.count) busy += offer_until_done(&call, words, locks, batch.cell[i], pack_row(&table, &batch, i));
  if (SHARED) {
    __syncthreads();
    for (unsigned slot = threadIdx.x; slot < table.cells * table.n; slot += blockDim.x) {
      pkm_wide word = table.wide ? pkm_wide_load(&smem[slot]) : pkmi_lift(pkm_load((pkm_word *)smem + slot));
      if (!pkm_wide_is_empty(word)) busy += offer_until_done(&call, batch.table, global_locks, slot / table.n, word);
    }
  }
  if (busy) atomicAdd(call.busy, busy);
}

void stress_offer_on_gpu(const pkm_stress_batch *batch) {
  cudaStream_t stream = next_stream();
  const stress_call &call = *(const stress_call *)batch->user;
  if (call.shared) {
    offer_rows<true><<<batch->blocks, batch->threads, block_table_bytes(call.table), stream>>>(*batch, call);
  } else {
    offer_rows<false><<<batch->blocks, batch->threads, 0, stream>>>(*batch, call);
  }
  MUST(cudaGetLastError());
}
