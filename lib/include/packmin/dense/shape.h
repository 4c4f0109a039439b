/* Internal: how tiles are dealt to warps, which never changes a result. The figures are from the launch-shape sweep
 * of bench/dense, on an H100. */
#ifndef PACKMIN_DENSE_SHAPE_H
#define PACKMIN_DENSE_SHAPE_H

#include "order.h"

typedef struct {
  pkmi_tiling tiling;
  pkmi_u64 span;  /* the tiles that a warp takes in turn: a power of two, or else the whole row */
  unsigned warps; /* in a block */
} pkmi_dense_shape;

/* How many warps share a row. */
PKMI_INLINE pkmi_u64 pkmi_parts_in_row(const pkmi_dense_shape *shape) {
  return pkmi_divide_up(shape->tiling.tiles, shape->span);
}

PKMI_INLINE pkmi_dense_shape pkmi_choose_shape(pkmi_tiling tiling, pkmi_u64 rows, int scans) {
  /* About ten for each that runs at once, so that the last few cost little. */
  const pkmi_u64 enough_warps = 1 << 15;
  /* Sharing a row costs more launches, and a scan a second reading. */
  const pkmi_u64 enough_rows = scans ? 1536 : 4096;
  const pkmi_u64 few_tiles = 4;
  pkmi_dense_shape shape = {tiling, tiling.tiles, 2};
  if (rows >= enough_rows || tiling.tiles <= few_tiles) return shape;
  shape.span = 1;
  while (rows * tiling.tiles >= 2 * shape.span * enough_warps) shape.span *= 2;
  return shape;
}

/* Room for the totals of a row's tiles, and of its groups at every level. */
PKMI_INLINE pkmi_u64 pkmi_totals_in_row(const pkmi_tiling *tiling) {
  return tiling->tiles + tiling->tiles / (PKMI_FAN - 1);
}

/* The workspace in which warps that share a row pass on totals: a ticket counter, then 8 bytes for each 4 of those. */
PKMI_INLINE pkmi_u64 pkmi_relay_bytes(const pkmi_dense_shape *shape, pkmi_u64 rows, unsigned state_bytes) {
  if (pkmi_parts_in_row(shape) == 1 || rows == 0) return 0;
  return 8 * (1 + rows * pkmi_totals_in_row(&shape->tiling) * pkmi_divide_up(state_bytes, 4));
}

#endif
