// Finds the cells of a chunk's rows in a source of offsets.
#ifndef KERNELS_READ_OFFSETS_CUH
#define KERNELS_READ_OFFSETS_CUH

#include "kernels/common/grid.cuh"

// pkmi_offsets_reached for a row that the whole warp asks about. Each step looks at 32 offsets at once.
static __device__ __noinline__ __attribute__((unused)) pkmi_u32 warp_offsets_reached(const pkmi_source *source,
                                                                                     pkmi_u64 row, pkmi_u32 least,
                                                                                     pkmi_u32 stride) {
  for (pkmi_u32 most = (pkmi_u32)source->index_limit + 1; least < most; stride = (most - least) / PKMI_LANES + 1) {
    pkmi_u64 at = least + (pkmi_u64)(lane() + 1) * stride - 1;
    bool reached = at < most && pkmi_offset_at(source, at) <= source->first_row + row;
    unsigned count = __popc(__ballot_sync(ALL_LANES, reached));
    least += count * stride;
    if (count < PKMI_LANES) most = min(most, least + stride - 1);
  }
  return least;
}

// Returns the rows that have no cell, and gives them cell 0.
template <int ROWS>
static PKMI_DEVICE unsigned read_offsets(const pkmi_source &source, pkmi_u64 first, pkmi_u32 (&cell)[ROWS]) {
  pkmi_u32 cells = (pkmi_u32)source.index_limit;
  pkmi_u64 start = first - lane();
  bool is_refused = pkmi_is_refused(&source);
  pkmi_u32 least = is_refused ? 0 : warp_offsets_reached(&source, start, 0, cells / PKMI_LANES + 1);
  pkmi_u32 most = is_refused ? 0 : warp_offsets_reached(&source, start + (pkmi_u64)ROWS * PKMI_LANES - 1, least, 1);
  unsigned dropped = 0;
#pragma unroll
  for (int j = 0; j < ROWS; j++) {
    least = (pkmi_u32)pkmi_offsets_reached(&source, first + (pkmi_u64)j * PKMI_LANES, least, most);
    cell[j] = least - 1 < cells ? least - 1 : 0;
    if (least - 1 >= cells) dropped |= 1U << j;
  }
  return dropped;
}

#endif
