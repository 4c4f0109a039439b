/* Internal: how tiles are given to warps, which never changes a result. The constants were measured on an H100. */
#ifndef PACKMIN_DENSE_SHAPE_H
#define PACKMIN_DENSE_SHAPE_H

#include "order.h"

typedef struct {
  pkmi_tiling tiling;
  pkmi_u64 span;  /* the tiles that a warp takes in turn: a power of two, or else the whole row */
  unsigned warps; /* in a block */
  int two_passes; /* for a scan whose warps share rows: find all totals first, so that none waits */
} pkmi_dense_shape;

/* How many warps share a row. */
PKMI_INLINE pkmi_u64 pkmi_parts_in_row(const pkmi_dense_shape *shape) {
  return pkmi_divide_up(shape->tiling.tiles, shape->span);
}

/* Doubles the span, up to `most`, while that leaves about ten warps for each that runs at once. */
PKMI_INLINE void pkmi_lengthen_span(pkmi_dense_shape *shape, pkmi_u64 rows, pkmi_u64 most) {
  const pkmi_u64 enough_warps = 30000;
  while (2 * shape->span <= most && rows * shape->tiling.tiles >= 2 * shape->span * enough_warps) shape->span *= 2;
}

/* `running_bytes` is the size of a scan's state, or 0 for a reduction. */
PKMI_INLINE pkmi_dense_shape pkmi_choose_shape(pkmi_tiling tiling, pkmi_u64 rows, unsigned element_bytes,
                                               unsigned running_bytes) {
  /* Sharing a row costs a ticket and a lookback. Not sharing leaves the GPU idle at the end, unless rows are many. */
  const pkmi_u64 few_tiles = 4;
  const pkmi_u64 many_rows = 1 << 14;
  /* With fewer, a scan's warps wait for each other longer than a second reading takes, which matters less the more
   * there is to write. */
  const pkmi_u64 rows_for_one_pass = running_bytes > element_bytes ? 192 : 20;
  /* In one pass a part waits for all of the part before, so the two must not run at once. */
  const pkmi_u64 rows_for_each_tile = 512;
  /* Enough to repay the ticket. Longer spans scatter the reads. */
  const pkmi_u64 longest_span = 4;
  const unsigned lane_bytes = 1100;

  pkmi_dense_shape shape = {tiling, tiling.tiles, 2, 0};
  if (tiling.tiles <= few_tiles || rows >= many_rows) return shape;
  shape.span = 1;
  shape.two_passes = running_bytes && rows < rows_for_one_pass;
  pkmi_u64 most = 1;
  while (most < longest_span && 2 * most * tiling.strip * element_bytes <= lane_bytes) most *= 2;
  if (running_bytes && !shape.two_passes) most = pkmi_smaller(most, rows / rows_for_each_tile);
  pkmi_lengthen_span(&shape, rows, most);
  return shape;
}

/* Room for the totals of a row's tiles, and of its nodes at every level. */
PKMI_INLINE pkmi_u64 pkmi_totals_in_row(const pkmi_tiling *tiling) {
  return tiling->tiles + tiling->tiles / (PKMI_FAN - 1);
}

/* The workspace in which warps that share a row pass on totals: a ticket counter, then 8 bytes for each 4 of those. */
PKMI_INLINE pkmi_u64 pkmi_tile_totals_bytes(const pkmi_dense_shape *shape, pkmi_u64 rows, unsigned state_bytes) {
  if (pkmi_parts_in_row(shape) == 1 || rows == 0) return 0;
  return 8 * (1 + rows * pkmi_totals_in_row(&shape->tiling) * pkmi_divide_up(state_bytes, 4));
}

#endif
