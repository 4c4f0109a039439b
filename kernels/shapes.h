/* What the planner tells the kernels, and the sizes that both must agree on. */
#ifndef KERNELS_SHAPES_H
#define KERNELS_SHAPES_H

#include "kernels/job.h"

#ifndef NROWS
#define NROWS 8
#endif
#ifndef WROWS
#define WROWS 4
#endif
#ifndef PF
#define PF 3
#endif
#ifndef NWARPS
#define NWARPS 32
#endif

enum {
  PKMI_LANES = 32,
  PKMI_SWEEP_WARPS = NWARPS,
  PKMI_QUEUE_ENTRIES = 2 * PKMI_LANES, /* a warp's queue: fewer than 32 waiting, and room for 32 more */
  PKMI_SIEVE_BLOCKS = 256,
  PKMI_MOST_TILES = 1 << 16,
  PKMI_MOST_GROUPS = 1 << 20,
};

/* A chunk is the rows that a warp holds at once: this many in each lane. */
PKMI_INLINE unsigned pkmi_lane_rows(int mode) { return mode & PKMI_WIDE ? WROWS : NROWS; }

PKMI_INLINE unsigned pkmi_queue_bytes(int mode) {
  return PKMI_SWEEP_WARPS * PKMI_QUEUE_ENTRIES * (pkmi_word_bytes(mode) + 4);
}

/* The sieve's place in the workspace. */
typedef struct {
  pkm_wide base;
  pkm_wide block_bases[PKMI_SIEVE_BLOCKS];
  pkm_wide worst[PKMI_MOST_TILES];
  uint16_t bounds[PKMI_MOST_TILES];
  uint32_t open[PKMI_MOST_GROUPS / 32];
} pkmi_sieve_memory;

/* A summary of the table that fits in shared memory. Each group of cells has a bit, set if one of them is still
 * open (has an empty slot); each tile of groups has a bound on its full cells. So cells that no row ever reaches do
 * not blind their neighbours. */
typedef struct {
  pkmi_sieve_memory *memory;
  unsigned group_shift; /* cell >> group_shift is its group */
  unsigned tile_shift;  /* cell >> tile_shift is its tile */
  unsigned groups;      /* padded to whole tiles, and so that both arrays are whole 16-byte vectors */
} pkmi_sieve;

PKMI_INLINE unsigned pkmi_sieve_tiles(const pkmi_sieve *sieve) {
  return sieve->groups >> (sieve->tile_shift - sieve->group_shift);
}

PKMI_INLINE unsigned pkmi_sieve_bytes(const pkmi_sieve *sieve) {
  return sieve->groups / 8 + pkmi_sieve_tiles(sieve) * 2;
}

/* What stops a row on the chip. */
typedef enum {
  PKMI_KEEP_ALL,
  PKMI_BY_SIEVE,
  PKMI_BY_OWN_TABLE, /* each block reduces into its own table in shared memory, and merges it at the end */
} pkmi_culling;

/* A scrambled order over `count` pieces of the input: step k visits piece k * stride % count. Sorted or
 * ever-improving input then behaves like random input. */
typedef struct {
  pkmi_u64 count, stride;
} pkmi_scramble;

/* One phase: steps [begin, end) of the order, each over a piece of 1 << piece_shift chunks. */
typedef struct {
  pkmi_scramble order;
  pkmi_u64 begin, end;
  unsigned piece_shift;
  unsigned blocks;
  unsigned shared_limit; /* the most shared memory that a block may have on this device */
  pkmi_culling culling;
  pkmi_sieve sieve;
} pkmi_sweep;

#endif
