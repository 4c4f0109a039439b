// Select for large batches. L2 serves a third as many scattered requests as memory delivers rows, so each warp reads
// chunks in a scrambled order, culls most rows in shared memory, and queues the rest for the table. A table that fits
// shared memory is replaced by one for each block, which is merged into it at the end.
#include "kernels/select/cull.cuh"
#include "kernels/select/runs.cuh"

template <int MODE>
static PKMI_DEVICE void clear_block_table(const pkm_table &table) {
  for (unsigned i = threadIdx.x; i < (unsigned)table.cells * pkmi_shared_pitch(&table); i += PKMI_SWEEP_THREADS) {
    pkmi_put(MODE, beyond_queues<MODE>(), i, PKM_WIDE_EMPTY);
  }
  __syncthreads();
}

// Blocks start at different cells and take each cell's best word first, so that most later words only look.
template <int MODE>
static PKMI_DEVICE void merge_block_table(const pkmi_select &select) {
  unsigned cells = (unsigned)select.table.cells;
  unsigned turn = blockIdx.x * cells / gridDim.x & ~(PKMI_LANES - 1U);
  __syncthreads();
  for (unsigned i = threadIdx.x; i < cells * select.table.n; i += PKMI_SWEEP_THREADS) {
    unsigned cell = (i + turn) % cells;
    pkm_wide word = pkmi_get(MODE, beyond_queues<MODE>(), cell * pkmi_shared_pitch(&select.table) + i / cells);
    if (!pkm_wide_is_empty(word)) pkmi_offer_to_cell(MODE, false, &select, cell, word);
  }
}

template <pkm_source_kind SOURCE, int MODE, Target TARGET>
static __global__ void __launch_bounds__(PKMI_SWEEP_THREADS, 1)
    sweep(const __grid_constant__ Input input, const __grid_constant__ pkmi_phase phase, pkmi_scratch *scratch) {
  const pkmi_select &select = input.select;
  if (TARGET != BLOCK_TABLE && pkmi_is_shut(&phase.gate, &scratch->sample)) return;
  unsigned warp = warp_in_block();
  Walk walk = start_walk(phase, warp);
  Queue<MODE, TARGET> queue = open_queue<MODE, TARGET>(warp);
  Bounds bounds;
  if (TARGET == BLOCK_TABLE) {
    clear_block_table<MODE>(select.table);
  } else {
    bounds = copy_bounds<MODE>(phase.cull, &scratch->cull, beyond_queues<MODE>());
  }

  for (Chunk<MODE> chunk; read_next<SOURCE>(input, phase, &walk, &chunk);) {
    chunk.alive &= TARGET == BLOCK_TABLE ? cull_by_block_table(chunk, select.table, beyond_queues<MODE>())
                                         : cull_by_bounds(chunk, phase.cull, bounds);
    if (!__any_sync(ALL_LANES, chunk.alive)) continue;
    thin_runs(&chunk, select.table.n);
    enqueue(select, &queue, chunk);
  }
  drain(select, &queue, queue.length);
  if (TARGET == BLOCK_TABLE) merge_block_table<MODE>(select);
}

template <int MODE>
static auto kernel_for(const pkmi_job *job, bool block_tables) {
  if (block_tables) return FOR_SOURCE(job->source, sweep, MODE, BLOCK_TABLE);
  return job->reducer.select.locks ? FOR_SOURCE(job->source, sweep, MODE, ANY_TABLE)
                                   : FOR_SOURCE(job->source, sweep, MODE, LOCK_FREE_TABLE);
}

cudaError_t pkmi_launch_sweep(const pkmi_job *job, const pkmi_phase *phase, pkmi_scratch *scratch,
                              cudaStream_t stream) {
  const pkm_table *table = &job->reducer.select.table;
  bool block_tables = phase->kernels & PKMI_BLOCK_TABLES;
  auto kernel = (table->wide ? kernel_for<PKMI_WIDE> : kernel_for<PKMI_NARROW>)(job, block_tables);
  size_t bytes = pkmi_queue_bytes(pkmi_table_mode(table)) +
                 (block_tables ? table->cells * pkmi_shared_cell_bytes(table) : pkmi_cull_bytes(&phase->cull));
  return launch_large(kernel, phase->sweep.blocks, bytes, phase->sweep.shared_limit, stream, input_of(job), *phase,
                      scratch);
}
