// A warp's way through a phase of the scrambled order. Neighbouring warps share a piece, a chunk each.
#ifndef KERNELS_WALK_CUH
#define KERNELS_WALK_CUH

#include "kernels/chunk.cuh"

struct Walk {
  pkmi_u32 step, piece, within;
};

static __device__ __forceinline__ Walk start_walk(const pkmi_sweep &sweep, unsigned warp) {
  unsigned grid_warp = blockIdx.x * PKMI_SWEEP_WARPS + warp;
  pkmi_u32 step = sweep.begin + (grid_warp >> sweep.piece_shift);
  pkmi_u32 piece = __shfl_sync(ALL_LANES, (pkmi_u32)(step * sweep.order.stride % sweep.order.count), 0);
  return {step, piece, grid_warp & ((1U << sweep.piece_shift) - 1)};
}

// Reads the warp's next chunk, or returns false at the end of the phase.
template <int MODE, bool POINTS>
static __device__ __forceinline__ bool read_next(const Input &input, const pkmi_sweep &sweep, Walk *walk,
                                                 Chunk<MODE> *chunk) {
  pkmi_u64 rows = input.job.batch.rows;
  pkmi_u32 count = (pkmi_u32)sweep.order.count;
  pkmi_u64 start;
  do {
    if (walk->step >= sweep.end) return false;
    start = (pkmi_u64)(walk->piece << sweep.piece_shift | walk->within) * pkmi_chunk_rows(MODE);
    walk->step += sweep.wave;
    walk->piece += walk->piece + sweep.leap >= count ? sweep.leap - count : sweep.leap;
  } while (start >= rows);
  // Offering a row twice changes nothing, so the last chunk backs up instead of being partial.
  read_chunk<MODE, POINTS>(input, min(start, rows - pkmi_chunk_rows(MODE)) + lane(), start, chunk);
  return true;
}

#endif
