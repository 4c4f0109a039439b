/* The shape of a sweep: a kernel in which each warp reads chunks of rows, from tiles taken in a scrambled order. The
 * planner and the kernels must agree on these sizes. */
#ifndef LIB_CORE_SWEEP_H
#define LIB_CORE_SWEEP_H

#include "lib/core/select.h"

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

/* A tile is a chunk for each warp of a block. */
PKMI_INLINE unsigned pkmi_tile_rows(int mode) { return PKMI_SWEEP_WARPS * pkmi_chunk_rows(mode); }

/* The order in which tiles are read: step k takes tile k * stride % count. Sorted or ever-improving input then
 * behaves like random input. */
typedef struct {
  pkmi_u64 count, stride;
} pkmi_order;

typedef struct {
  pkmi_order order;
  unsigned blocks;       /* block b takes steps b, b + blocks ... */
  unsigned leap;         /* and so moves on this many tiles each time */
  unsigned shared_limit; /* the most shared memory that a block may have on this device */
} pkmi_sweep;

/* A warp's queue has fewer than 32 rows waiting, and room for more. Wide queues and the largest cull bounds fit in
 * 196 KB, the last step of shared memory that leaves L1 enough for the loads in flight. */
PKMI_INLINE unsigned pkmi_queue_entries(int mode) { return mode & PKMI_WIDE ? 56 : 64; }

PKMI_INLINE unsigned pkmi_queue_bytes(int mode) {
  return PKMI_SWEEP_WARPS * pkmi_queue_entries(mode) * (pkmi_word_bytes(mode) + 4);
}

/* In shared memory, cells are an odd number of words apart, or the same slot of every cell would share a bank. */
PKMI_INLINE unsigned pkmi_shared_pitch(const pkm_table *table) { return table->n | 1; }

PKMI_INLINE unsigned pkmi_shared_cell_bytes(const pkm_table *table) {
  return pkmi_shared_pitch(table) * pkmi_word_bytes(pkmi_table_mode(table));
}

#endif
