// Which bucket a cell is in, and its place there. Lines of cells are dealt out in rounds, each in its own order, so
// that a crowded region of a canvas is spread over all the buckets.
#ifndef KERNELS_BUCKETS_CUH
#define KERNELS_BUCKETS_CUH

#include "kernels/grid.cuh"

constexpr pkmi_u32 IN_LINE = (1U << PKMI_LINE_SHIFT) - 1;

// Turns a line's position in its round into its bucket, and back.
static __device__ __forceinline__ pkmi_u32 shuffled(const pkmi_buckets &buckets, pkmi_u32 round, pkmi_u32 position) {
  return (position ^ (round * 0x9E3779B9U >> 20)) & ((1U << buckets.shift) - 1);
}

static __device__ __forceinline__ pkmi_u32 bucket_of(const pkmi_buckets &buckets, pkmi_u32 cell) {
  return shuffled(buckets, cell >> (PKMI_LINE_SHIFT + buckets.shift), cell >> PKMI_LINE_SHIFT);
}

static __device__ __forceinline__ pkmi_u32 place_of(const pkmi_buckets &buckets, pkmi_u32 cell) {
  return (cell >> buckets.shift & ~IN_LINE) | (cell & IN_LINE);
}

static __device__ __forceinline__ pkmi_u32 cell_at(const pkmi_buckets &buckets, pkmi_u32 bucket, pkmi_u32 place) {
  pkmi_u32 round = place >> PKMI_LINE_SHIFT;
  return (round << buckets.shift | shuffled(buckets, round, bucket)) << PKMI_LINE_SHIFT | (place & IN_LINE);
}

#endif
