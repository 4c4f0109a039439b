// Shares a table out among 1 << shift takers, in rounds that give each 1 << INTERLEAVE adjacent cells. Each round takes
// them in another order, so that a crowded region of a canvas is spread over all of them. A cell's place is its number
// within its share.
#ifndef KERNELS_COMMON_SHARES_CUH
#define KERNELS_COMMON_SHARES_CUH

#include "kernels/common/grid.cuh"

// Turns a position in a round into a share, and back.
static PKMI_DEVICE pkmi_u32 shuffled(unsigned shift, pkmi_u32 round, pkmi_u32 position) {
  return (position ^ (round * 0x9E3779B9U >> 20)) & ((1U << shift) - 1);
}

template <unsigned INTERLEAVE>
static PKMI_DEVICE pkmi_u32 share_of(unsigned shift, pkmi_u32 cell) {
  return shuffled(shift, cell >> (INTERLEAVE + shift), cell >> INTERLEAVE);
}

template <unsigned INTERLEAVE>
static PKMI_DEVICE pkmi_u32 place_in_share(unsigned shift, pkmi_u32 cell) {
  constexpr pkmi_u32 MASK = (1U << INTERLEAVE) - 1;
  return (cell >> shift & ~MASK) | (cell & MASK);
}

template <unsigned INTERLEAVE>
static PKMI_DEVICE pkmi_u32 cell_in_share(unsigned shift, pkmi_u32 share, pkmi_u32 place) {
  pkmi_u32 round = place >> INTERLEAVE;
  return (round << shift | shuffled(shift, round, share)) << INTERLEAVE | (place & ((1U << INTERLEAVE) - 1));
}

#endif
