// The tuned kernel. L2 serves a third as many scattered requests as memory delivers rows, so each warp reads chunks
// in a scrambled order, culls most rows on the chip, and queues the rest.
#include "kernels/cull.cuh"
#include "kernels/runs.cuh"
#include "kernels/walk.cuh"

template <int MODE>
static __device__ __forceinline__ void clear_own_table(const pkm_table &table) {
  for (unsigned i = threadIdx.x; i < (unsigned)table.cells * pkmi_shared_pitch(&table); i += PKMI_SWEEP_THREADS) {
    pkmi_put(MODE, beyond_queues<MODE>(), i, PKM_WIDE_EMPTY);
  }
  __syncthreads();
}

// Blocks start at different cells and take each cell's best word first, so that most later words only look.
template <int MODE>
static __device__ __forceinline__ void merge_own_table(const pkmi_job &job) {
  unsigned cells = (unsigned)job.table.cells;
  unsigned turn = blockIdx.x * cells / gridDim.x & ~(PKMI_LANES - 1U);
  __syncthreads();
  for (unsigned i = threadIdx.x; i < cells * job.table.n; i += PKMI_SWEEP_THREADS) {
    unsigned cell = (i + turn) % cells;
    pkm_wide word = pkmi_get(MODE, beyond_queues<MODE>(), cell * pkmi_shared_pitch(&job.table) + i / cells);
    if (!pkm_wide_is_empty(word)) pkmi_settle(MODE, &job, cell, word);
  }
}

template <int MODE, bool POINTS, bool OWN>
static __global__ void __launch_bounds__(PKMI_SWEEP_THREADS, 1)
    sweep_rows(const __grid_constant__ Input input, const __grid_constant__ pkmi_sweep sweep) {
  const pkmi_job &job = input.job;
  if (!OWN && is_shut(sweep.gate)) return;
  unsigned warp = warp_in_block();
  Walk walk = start_walk(sweep, warp);
  Queue<MODE, OWN> queue = open_queue<MODE, OWN>(warp);
  Sieve sieve;
  if (OWN) {
    clear_own_table<MODE>(job.table);
  } else {
    sieve = copy_sieve<MODE>(sweep.sieve, beyond_queues<MODE>());
  }

  for (Chunk<MODE> chunk; read_next<MODE, POINTS>(input, sweep, &walk, &chunk);) {
    chunk.alive &=
        OWN ? cull_by_own_table(chunk, job.table, beyond_queues<MODE>()) : cull_by_sieve(chunk, sweep.sieve, sieve);
    if (!__any_sync(ALL_LANES, chunk.alive)) continue;
    thin_runs(&chunk, job.table.n);
    enqueue(job, &queue, chunk);
  }
  drain(job, &queue, queue.length);
  if (OWN) merge_own_table<MODE>(job);
}

template <int MODE>
static auto kernel_for(bool points, bool own) {
  if (own) return points ? sweep_rows<MODE, true, true> : sweep_rows<MODE, false, true>;
  return points ? sweep_rows<MODE, true, false> : sweep_rows<MODE, false, false>;
}

cudaError_t pkmi_launch_sweep(const pkmi_job *job, const pkmi_sweep *sweep, cudaStream_t stream) {
  const pkm_table *table = &job->table;
  bool own = sweep->sink == PKMI_TO_OWN_TABLE;
  auto kernel = table->wide ? kernel_for<PKMI_WIDE>(job->points, own) : kernel_for<PKMI_NARROW>(job->points, own);
  size_t bytes = pkmi_queue_bytes(pkmi_table_mode(table)) +
                 (own ? table->cells * pkmi_shared_cell_bytes(table) : pkmi_sieve_bytes(&sweep->sieve));
  return launch_large(kernel, sweep->blocks, bytes, sweep->shared_limit, stream, input_of(job), *sweep);
}
