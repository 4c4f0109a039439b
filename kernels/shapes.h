/* What the planner tells the kernels, and the sizes that both must agree on. */
#ifndef KERNELS_SHAPES_H
#define KERNELS_SHAPES_H

#include "kernels/job.h"

enum {
  PKMI_LANES = 32,
  PKMI_SWEEP_WARPS = 32, /* 16 or 24, with more registers each, hide less of the wait for L2 */
  PKMI_SWEEP_THREADS = PKMI_SWEEP_WARPS * PKMI_LANES,
  /* A chunk is the rows that a warp holds at once: this many in each lane, as 64 registers allow. */
  PKMI_NARROW_LANE_ROWS = 8,
  PKMI_WIDE_LANE_ROWS = 5,
};

PKMI_INLINE unsigned pkmi_chunk_rows(int mode) {
  return PKMI_LANES * (mode & PKMI_WIDE ? PKMI_WIDE_LANE_ROWS : PKMI_NARROW_LANE_ROWS);
}

/* A warp's queue has fewer than 32 rows waiting, and room for more. Wide queues and the largest sieve fit in 196 KB,
 * the last step of shared memory that leaves L1 enough for the loads in flight. */
PKMI_INLINE unsigned pkmi_queue_entries(int mode) { return mode & PKMI_WIDE ? 56 : 64; }

PKMI_INLINE unsigned pkmi_queue_bytes(int mode) {
  return PKMI_SWEEP_WARPS * pkmi_queue_entries(mode) * (pkmi_word_bytes(mode) + 4);
}

/* In shared memory, cells are an odd number of words apart, or the same slot of every cell would share a bank. */
PKMI_INLINE unsigned pkmi_shared_pitch(const pkm_table *table) { return table->n | 1; }

PKMI_INLINE unsigned pkmi_shared_cell_bytes(const pkm_table *table) {
  return pkmi_shared_pitch(table) * pkmi_word_bytes(pkmi_table_mode(table));
}

enum {
  PKMI_MOST_GROUPS = 1 << 20,
  PKMI_MOST_TILES = 1 << 14,
  PKMI_SURVEY_GROUPS = 1024,    /* for each block that builds the sieve */
  PKMI_LEAST_TILE_SHIFT = 3,    /* a tile has 8 groups, */
  PKMI_GREATEST_TILE_SHIFT = 7, /* or up to 128 */
};

/* The sieve's place in the workspace. */
typedef struct {
  pkm_wide base;
  uint32_t live; /* the groups that have a full cell: the part of the table that rows go to */
  pkm_wide block_bases[PKMI_MOST_GROUPS / PKMI_SURVEY_GROUPS];
  uint32_t block_live[PKMI_MOST_GROUPS / PKMI_SURVEY_GROUPS];
  pkm_wide limits[2 * PKMI_MOST_TILES];
  uint16_t bounds[2 * PKMI_MOST_TILES];
  uint8_t choices[PKMI_MOST_GROUPS / 8];
} pkmi_sieve_memory;

/* A summary of the table that fits in shared memory. Each tile of cells has a tight bound and a loose one, and each
 * group of cells in it has a bit that chooses between them. So neither a tile's few worst cells, nor those that no
 * row ever reaches, blind their neighbours. */
typedef struct {
  pkmi_sieve_memory *memory;
  unsigned group_shift; /* cell >> group_shift is its group */
  unsigned tile_shift;  /* group >> tile_shift is its tile */
  unsigned groups;      /* a multiple of PKMI_SURVEY_GROUPS, or 0 for no sieve */
} pkmi_sieve;

PKMI_INLINE unsigned pkmi_sieve_bound_bytes(const pkmi_sieve *sieve) {
  return (sieve->groups >> sieve->tile_shift) * 4;
}

PKMI_INLINE unsigned pkmi_sieve_bytes(const pkmi_sieve *sieve) {
  return pkmi_sieve_bound_bytes(sieve) + sieve->groups / 8;
}

enum {
  PKMI_LINE_SHIFT = 5,         /* 32 adjacent cells share a bucket */
  PKMI_LEAST_BUCKET_SHIFT = 7, /* about a bucket for each multiprocessor */
  PKMI_MOST_BUCKETS = 4096,
  PKMI_MOST_PLACES = 1 << 16, /* cells in a bucket */
};

/* For a table that L2 cannot serve: rows are dealt into a list for each bucket of cells, and then each bucket is
 * reduced in shared memory, a slice to a block. A record is a word and its cell's place in the bucket. */
typedef struct {
  uint32_t *lengths;
  void *words;
  uint16_t *places;
  unsigned shift;    /* there are 1 << shift buckets */
  unsigned capacity; /* records in a list */
  unsigned depth;    /* records that a block stages for each bucket; odd, to spread them over the banks */
  unsigned slices, slice_cells;
  unsigned cached_groups; /* with no more live groups than this, L2 serves the rows better than the buckets do */
  unsigned chained;       /* for top-n, the records that a block gathers before it inserts them; a multiple of 4 */
} pkmi_buckets;

PKMI_INLINE unsigned pkmi_record_bytes(int mode) { return pkmi_word_bytes(mode) + 2; }

/* The records, a count for each bucket, and a total. */
PKMI_INLINE unsigned pkmi_stage_bytes(int mode, const pkmi_buckets *buckets) {
  return ((buckets->depth * pkmi_record_bytes(mode) + 4) << buckets->shift) + 16;
}

/* Each record's word and link, a head for each thread, and a count. */
PKMI_INLINE unsigned pkmi_chain_bytes(int mode, unsigned records) {
  return records * (pkmi_word_bytes(mode) + 4) + PKMI_SWEEP_THREADS * 4 + 16;
}

/* Where a sweep puts the rows that survive. */
typedef enum {
  PKMI_TO_TABLE,
  PKMI_TO_OWN_TABLE, /* each block reduces into its own table in shared memory, and merges it at the end */
  PKMI_TO_BUCKETS,
} pkmi_sink;

/* A scrambled order over `count` pieces of the input: step k visits piece k * stride % count. Sorted or
 * ever-improving input then behaves like random input. */
typedef struct {
  pkmi_u64 count, stride;
} pkmi_scramble;

/* One phase: steps [begin, end) of the order, each over a piece of 1 << piece_shift chunks. */
typedef struct {
  pkmi_scramble order;
  unsigned begin, end;
  unsigned piece_shift;
  unsigned wave; /* the steps that the grid takes at once */
  unsigned leap; /* how far a warp's piece moves on in one wave */
  unsigned blocks;
  unsigned shared_limit; /* the most shared memory that a block may have on this device */
  pkmi_sink sink;
  pkmi_sieve sieve;
  pkmi_buckets buckets;
} pkmi_sweep;

typedef struct __attribute__((aligned(8))) {
  uint32_t row; /* counted from the grouping's first */
  uint32_t index;
} pkmi_listed;

/* Some of a batch of rows of features. With a list, they are taken in its order, which has each index's together. */
typedef struct {
  pkmi_u64 first, rows;
  pkmi_listed *list;
  uint32_t *cursors; /* one for each index, and one more */
} pkmi_grouping;

#endif
