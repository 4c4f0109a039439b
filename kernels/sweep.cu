// The tuned kernel. L2 serves a third as many scattered requests as memory delivers rows, so each warp reads chunks
// in a scrambled order, culls most rows on the chip, and queues the rest.
#include "kernels/cull.cuh"
#include "kernels/queue.cuh"
#include "kernels/runs.cuh"

// Blocks start at different cells and take each cell's best word first, so that most later words only look.
template <int MODE>
static __device__ __forceinline__ void merge_own_table(const pkmi_job &job, const void *words) {
  unsigned cells = (unsigned)job.table.cells;
  unsigned turn = blockIdx.x * cells / gridDim.x & ~(PKMI_LANES - 1U);
  for (unsigned i = threadIdx.x; i < cells * job.table.n; i += blockDim.x) {
    unsigned cell = (i + turn) % cells;
    pkm_wide word = pkmi_get(MODE, words, cell * job.table.n + i / cells);
    if (!pkm_wide_is_empty(word)) pkmi_settle(MODE, &job, job.table.words, cell, word);
  }
}

// Neighbouring warps share a piece, and between a warp's steps its piece moves on by `leap`.
template <int MODE, bool POINTS, bool OWN_TABLE>
static __global__ void __launch_bounds__(PKMI_SWEEP_WARPS *PKMI_LANES, 1)
    sweep_rows(const __grid_constant__ Input input, const __grid_constant__ pkmi_sweep sweep, pkmi_u32 leap) {
  constexpr unsigned CHUNK_ROWS = Chunk<MODE>::ROWS * PKMI_LANES;
  extern __shared__ uint4 shared[];
  const pkmi_job &job = input.job;
  // The shuffle tells the compiler that the whole warp shares this, which moves the loop to uniform registers.
  unsigned warp = __shfl_sync(ALL_LANES, threadIdx.x / PKMI_LANES, 0);
  unsigned grid_warp = blockIdx.x * PKMI_SWEEP_WARPS + warp;
  unsigned within = grid_warp & ((1U << sweep.piece_shift) - 1);
  pkmi_u32 count = (pkmi_u32)sweep.order.count;
  pkmi_u32 step = (pkmi_u32)sweep.begin + (grid_warp >> sweep.piece_shift);
  pkmi_u32 piece = __shfl_sync(ALL_LANES, (pkmi_u32)(step * sweep.order.stride % count), 0);
  pkmi_u64 next = (pkmi_u64)(piece << sweep.piece_shift | within) * CHUNK_ROWS;
  pkmi_u64 last = job.batch.rows - CHUNK_ROWS;
  if (PF && step < (pkmi_u32)sweep.end && next <= last) prefetch(input, next, CHUNK_ROWS);

  Queue<MODE> queue = queue_of<MODE>(shared, warp);
  uint4 *beyond_queues = shared + pkmi_queue_bytes(MODE) / sizeof(uint4);
  void *table = OWN_TABLE ? beyond_queues : job.table.words;
  Sieve sieve = {pkmi_lift(0), nullptr, nullptr, false};
  if (OWN_TABLE) {
    unsigned slots = (unsigned)job.table.cells * job.table.n;
    for (unsigned i = threadIdx.x; i < slots; i += blockDim.x) pkmi_put(MODE, table, i, PKM_WIDE_EMPTY);
    __syncthreads();
  } else if (sweep.culling == PKMI_BY_SIEVE) {
    sieve = copy_sieve<MODE>(sweep.sieve, beyond_queues);
  }

  while (step < (pkmi_u32)sweep.end) {
    pkmi_u64 start = next;
    step += gridDim.x * PKMI_SWEEP_WARPS >> sweep.piece_shift;
    piece = piece + leap >= count ? piece + leap - count : piece + leap;
    next = (pkmi_u64)(piece << sweep.piece_shift | within) * CHUNK_ROWS;
    if (PF && step < (pkmi_u32)sweep.end && next <= last) prefetch(input, next, CHUNK_ROWS);
    if (start >= job.batch.rows) continue;

    // Offering a row twice changes nothing, so the last chunk backs up instead of being partial.
    Chunk<MODE> chunk;
    read_chunk<MODE, POINTS>(input, min(start, last) + threadIdx.x % PKMI_LANES, start, &chunk);
    if (OWN_TABLE) {
      chunk.alive &= cull_by_own_table(chunk, table, job.table.n);
    } else if (sweep.culling == PKMI_BY_SIEVE) {
      chunk.alive &= cull_by_sieve(chunk, sweep.sieve, sieve);
    }
    if (!__any_sync(ALL_LANES, chunk.alive)) continue;
    chunk.alive = thin_runs(chunk, job.table.n);
    enqueue(job, table, &queue, chunk);
  }
  drain<MODE>(job, table, &queue, queue.length);

  if (OWN_TABLE) {
    __syncthreads();
    merge_own_table<MODE>(job, table);
  }
}

template <int MODE>
static auto kernel_for(bool points, bool own_table) {
  if (own_table) return points ? sweep_rows<MODE, true, true> : sweep_rows<MODE, false, true>;
  return points ? sweep_rows<MODE, true, false> : sweep_rows<MODE, false, false>;
}

cudaError_t pkmi_launch_sweep(const pkmi_job *job, const pkmi_sweep *sweep, cudaStream_t stream) {
  int mode = pkmi_table_mode(&job->table);
  bool own_table = sweep->culling == PKMI_BY_OWN_TABLE;
  auto kernel =
      job->table.wide ? kernel_for<PKMI_WIDE>(job->points, own_table) : kernel_for<PKMI_NARROW>(job->points, own_table);
  size_t bytes = pkmi_queue_bytes(mode);
  if (own_table) bytes += job->table.cells * job->table.n * pkmi_word_bytes(mode);
  if (sweep->culling == PKMI_BY_SIEVE) bytes += pkmi_sieve_bytes(&sweep->sieve);

  // The limit belongs to the kernel, not to the launch: every call sets the same one, so that threads cannot race.
  cudaError_t error =
      cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, (int)sweep->shared_limit);
  if (error != cudaSuccess) return error;
  pkmi_u64 leap = (sweep->blocks * PKMI_SWEEP_WARPS >> sweep->piece_shift) * sweep->order.stride % sweep->order.count;
  return launch(kernel, sweep->blocks, PKMI_SWEEP_WARPS * PKMI_LANES, bytes, stream, input_of(job), *sweep,
                (pkmi_u32)leap);
}
