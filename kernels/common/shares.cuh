// Shares a table out among 1 << shift takers, in rounds that give each 1 << INTERLEAVE adjacent cells. Each round
// starts at another, so that a crowded region of a canvas is spread over all of them. A cell's place is its number
// within its share.
#ifndef KERNELS_COMMON_SHARES_CUH
#define KERNELS_COMMON_SHARES_CUH

#include "kernels/common/grid.cuh"

// Where a round starts among the shares. Steps of the golden ratio spread any few neighbouring rounds evenly.
static PKMI_DEVICE pkmi_u32 first_share(unsigned shift, pkmi_u32 round) {
  return __funnelshift_l(round * 0x9E3779B9U, 0, shift);
}

template <unsigned INTERLEAVE>
static PKMI_DEVICE pkmi_u32 share_of(unsigned shift, pkmi_u32 cell) {
  return ((cell >> INTERLEAVE) + first_share(shift, cell >> (INTERLEAVE + shift))) & ((1U << shift) - 1);
}

template <unsigned INTERLEAVE>
static PKMI_DEVICE pkmi_u32 place_in_share(unsigned shift, pkmi_u32 cell) {
  constexpr pkmi_u32 MASK = (1U << INTERLEAVE) - 1;
  return (cell >> shift & ~MASK) | (cell & MASK);
}

template <unsigned INTERLEAVE>
static PKMI_DEVICE pkmi_u32 cell_in_share(unsigned shift, pkmi_u32 share, pkmi_u32 place) {
  pkmi_u32 round = place >> INTERLEAVE;
  pkmi_u32 position = (share - first_share(shift, round)) & ((1U << shift) - 1);
  return (round << shift | position) << INTERLEAVE | (place & ((1U << INTERLEAVE) - 1));
}

#endif
