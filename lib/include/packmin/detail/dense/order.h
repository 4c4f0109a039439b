/* Internal: how a row is cut up, which fixes the order in which its elements are associated.
 *
 * 1. A strip of adjacent columns is folded from the left.
 * 2. Up to 32 strips make a tile. Each strip's prefix within it is a Kogge-Stone scan of the strips' totals.
 * 3. So, level by level, 32 tiles make a node of a tree, and 32 nodes a higher one.
 * 4. A result is (carry + (... + (nodes before + (tiles before + strips before)))) + its strip so far.
 *
 * Nothing here knows the number of rows, the pitch, an address or the device.
 */
#ifndef PACKMIN_DENSE_ORDER_H
#define PACKMIN_DENSE_ORDER_H

#include "../sizes.h"

/* The fan-in of every level: the lanes of a warp. */
enum { PKMI_FAN_BITS = 5, PKMI_FAN = 1 << PKMI_FAN_BITS };

typedef struct {
  pkmi_u64 length;    /* columns in a row */
  pkmi_u64 tiles;     /* in a row; at least one */
  unsigned strip;     /* columns in a strip; odd, so that a warp's strips start in different banks of shared memory */
  unsigned lane_bits; /* a tile has room for 2^lane_bits strips; short rows share a warp */
} pkmi_tiling;

/* The longest strip, if a column takes this much shared memory. One past a power of two, so that rows of 2^k columns
 * fill their tiles. 8 to 12 KB for each warp measured best on an H100. */
PKMI_INLINE unsigned pkmi_longest_strip(unsigned column_bytes) {
  unsigned strip = 256;
  while (strip * column_bytes > 384) strip /= 2;
  return strip | 1;
}

/* The fewest strips of up to `longest` columns, which is odd, made as even in length as can be. */
PKMI_INLINE pkmi_tiling pkmi_tile_row(pkmi_u64 length, unsigned longest) {
  pkmi_tiling tiling = {length, 1, 1, 0};
  while (tiling.lane_bits < PKMI_FAN_BITS && longest << tiling.lane_bits < length) tiling.lane_bits++;
  if (length > 0) tiling.tiles = pkmi_divide_up(length, longest << PKMI_FAN_BITS);
  tiling.strip |= (unsigned)pkmi_divide_up(length, tiling.tiles << tiling.lane_bits);
  return tiling;
}

PKMI_INLINE pkmi_u64 pkmi_tile_start(const pkmi_tiling *tiling, pkmi_u64 tile) {
  return tile * (tiling->strip << tiling->lane_bits);
}

PKMI_INLINE unsigned pkmi_tile_columns(const pkmi_tiling *tiling, pkmi_u64 tile) {
  return (unsigned)pkmi_smaller(tiling->length - pkmi_tile_start(tiling, tile), tiling->strip << tiling->lane_bits);
}

#endif
