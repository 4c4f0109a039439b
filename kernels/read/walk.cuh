// A warp's way through a phase of a sweep: its own chunk of each tile that its block takes.
#ifndef KERNELS_READ_WALK_CUH
#define KERNELS_READ_WALK_CUH

#include "kernels/read/chunk.cuh"

struct Walk {
  pkmi_u32 step, chunk;
};

static PKMI_DEVICE Walk start_walk(const pkmi_phase &phase, unsigned warp) {
  pkmi_u32 step = (pkmi_u32)phase.begin + blockIdx.x;
  const pkmi_order &order = phase.sweep.order;
  pkmi_u32 tile = (pkmi_u32)(step * order.stride % order.count);
  return {step, __shfl_sync(ALL_LANES, tile * PKMI_SWEEP_WARPS + warp, 0)};
}

// Finds the lane's first row in the chunk that starts at a row of the batch, and returns the lane's rows. So that no
// load needs a test, the batch's last chunk backs up over the one before it, and leaves out the rows that the two
// share.
template <int ROWS>
static PKMI_DEVICE unsigned place_chunk(pkmi_u64 rows, pkmi_u64 start, pkmi_u64 *first) {
  constexpr unsigned CHUNK_ROWS = ROWS * PKMI_LANES;
  unsigned unread = (1U << ROWS) - 1;
  *first = start + lane();
  if (start > rows - CHUNK_ROWS) {
    unsigned overlap = (unsigned)(start + CHUNK_ROWS - rows);
    *first -= overlap;
    unread &= ~0U << (overlap + PKMI_LANES - 1 - lane()) / PKMI_LANES;
  }
  return unread;
}

// Places the warp's next chunk, or returns false at the end of the phase.
template <int ROWS>
static PKMI_DEVICE bool step_on(const pkmi_source &source, const pkmi_phase &phase, Walk *walk, pkmi_u64 *first,
                                unsigned *unread) {
  constexpr unsigned CHUNK_ROWS = ROWS * PKMI_LANES;
  const pkmi_sweep &sweep = phase.sweep;
  pkmi_u32 chunks = (pkmi_u32)sweep.order.count * PKMI_SWEEP_WARPS;
  pkmi_u32 leap = sweep.leap * PKMI_SWEEP_WARPS;
  pkmi_u64 start;
  do {
    if (walk->step >= (pkmi_u32)phase.end) return false;
    start = (pkmi_u64)walk->chunk * CHUNK_ROWS;
    walk->step += sweep.blocks;
    walk->chunk += walk->chunk + leap >= chunks ? leap - chunks : leap;
  } while (start >= source.rows);
  *unread = place_chunk<ROWS>(source.rows, start, first);
  return true;
}

#endif
