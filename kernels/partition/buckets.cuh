// Which bucket a cell is in, and its place there. The table is shared out in rounds, 32 adjacent cells to each bucket.
// Each round takes the buckets in another order, so that a crowded region of a canvas is spread over all of them.
#ifndef KERNELS_PARTITION_BUCKETS_CUH
#define KERNELS_PARTITION_BUCKETS_CUH

#include "kernels/common/grid.cuh"

// The buckets' shape, and their lists in the workspace. Bucket b's records start at b * capacity.
struct Buckets : pkmi_buckets {
  uint32_t *lengths;
  void *words;
  uint16_t *places;
};

static inline Buckets buckets_of(int mode, const pkmi_buckets &shape, pkmi_scratch *scratch) {
  char *words = (char *)(scratch + 1) + -(uintptr_t)(scratch + 1) % PKMI_LIST_ALIGNMENT;
  return {shape, scratch->list_lengths, words,
          (uint16_t *)pkmi_slot(mode, words, (pkmi_u64)shape.capacity << shape.shift)};
}

constexpr pkmi_u32 INTERLEAVE_MASK = (1U << PKMI_INTERLEAVE_SHIFT) - 1;

// Turns a position in a round into a bucket, and back.
static PKMI_DEVICE pkmi_u32 shuffled(const pkmi_buckets &buckets, pkmi_u32 round, pkmi_u32 position) {
  return (position ^ (round * 0x9E3779B9U >> 20)) & ((1U << buckets.shift) - 1);
}

static PKMI_DEVICE pkmi_u32 bucket_of(const pkmi_buckets &buckets, pkmi_u32 cell) {
  return shuffled(buckets, cell >> (PKMI_INTERLEAVE_SHIFT + buckets.shift), cell >> PKMI_INTERLEAVE_SHIFT);
}

static PKMI_DEVICE pkmi_u32 place_of(const pkmi_buckets &buckets, pkmi_u32 cell) {
  return (cell >> buckets.shift & ~INTERLEAVE_MASK) | (cell & INTERLEAVE_MASK);
}

static PKMI_DEVICE pkmi_u32 cell_at(const pkmi_buckets &buckets, pkmi_u32 bucket, pkmi_u32 place) {
  pkmi_u32 round = place >> PKMI_INTERLEAVE_SHIFT;
  return (round << buckets.shift | shuffled(buckets, round, bucket)) << PKMI_INTERLEAVE_SHIFT |
         (place & INTERLEAVE_MASK);
}

#endif
