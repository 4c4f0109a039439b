// A small one-shot call in one launch. One block clears a table in shared memory, offers it every value, and decodes
// it.
#include "kernels/read/row.cuh"

template <int MODE>
static __global__ void __launch_bounds__(PKMI_SWEEP_THREADS) one_block(const __grid_constant__ pkmi_job job) {
  extern __shared__ pkm_wide words[];
  const pkmi_select &select = job.reducer.select;
  pkmi_decoding decode = {select.table, select.result};
  decode.table.words = words;
  pkm_type type = select.table.type;
  unsigned n = select.table.n;
  unsigned slots = (unsigned)select.table.cells * n;
  for (unsigned i = threadIdx.x; i < slots; i += blockDim.x) pkmi_put(MODE, words, i, PKM_WIDE_EMPTY);
  __syncthreads();
  for_each_value(job, [&](pkmi_u64 cell, pkmi_u64 row, pkmi_u64 raw) {
    pkm_wide word = pkmi_word_of(MODE, type, select.table.op, raw, job.source.first_row + row);
    pkmi_offer_lock_free(MODE | PKMI_NEAR_LOOK | PKMI_CAS_LOOP, pkmi_slot(MODE, words, cell * n), n, word);
  });
  __syncthreads();
  pkmi_decode_slots(MODE, type, &decode, threadIdx.x, slots, blockDim.x);
}

cudaError_t pkmi_launch_one_block(const pkmi_job *job, const pkmi_phase *, pkmi_scratch *, cudaStream_t stream) {
  const pkm_table *table = &job->reducer.select.table;
  auto kernel = table->wide ? one_block<PKMI_WIDE> : one_block<PKMI_NARROW>;
  return launch(kernel, 1, PKMI_SWEEP_THREADS, pkmi_table_bytes(table), stream, *job);
}
