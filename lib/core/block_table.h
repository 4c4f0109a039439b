/* An accumulator's table in a block's shared memory. Only 32-bit atomics are native there, so a sum is a few 32-bit
 * limbs, which cover the magnitudes that a sample of the values has. Other values go straight to the planes.
 *
 * The host cannot wait for the sample, so each block works the same layout out for itself. If a block's share of the
 * cells does not fit, the kernel reads the rows in several passes, each for some of the cells. */
#ifndef LIB_CORE_BLOCK_TABLE_H
#define LIB_CORE_BLOCK_TABLE_H

#include "lib/core/accumulate.h"
#include "lib/core/sweep.h"

enum {
  PKMI_SHORT_VALUE_ROWS = 8, /* that a lane reads at once, of up to 32 bits */
  PKMI_LONG_VALUE_ROWS = 6,
  PKMI_OWNER_SHIFT = 7, /* in an exchange, 128 blocks each own a share of the cells */
  PKMI_OWNERS = 1 << PKMI_OWNER_SHIFT,
  PKMI_SHARE_INTERLEAVE = 2, /* cells are shared out four at a time: one sector of a plane */
  PKMI_RING_ROUNDS = 2,
  PKMI_CACHE_SHIFT = 9, /* an exchange keeps up to 512 crowded cells in each block, and does not send their rows */
  PKMI_CACHE_PLACES = 1 << PKMI_CACHE_SHIFT,
  PKMI_MOST_PASS_SHIFT = 3,
  PKMI_MOST_COPIED_PLACES = 8192,
  PKMI_MOST_JOINED_SELECTS = 2,
  PKMI_STATIC_SHARED_BYTES = 7168, /* a limit on what the kernels declare */
};

/* What the planner fixes. */
typedef struct {
  pkmi_u32 cells;
  pkmi_kind kind;
  unsigned has_counts, has_sums, has_squares;
  unsigned selects;      /* narrow words, with n = 1 */
  unsigned select_bytes; /* 8 for the words; 4 for the keys of floats, if no row is wanted; or 0 */
  unsigned is_exchanged; /* a block has its share of the cells, and a cache; or else all of them */
  unsigned room;         /* bytes */
} pkmi_block_shape;

/* The table is an array of `pitch` entries for each selection, then one for the counts, and one for each limb. */
typedef struct {
  unsigned unit, span; /* limb 0 is at this position, and the limbs take values at this many positions from there */
  unsigned sum_limbs, square_limbs;
  unsigned pass_shift; /* there are 1 << pass_shift passes */
  unsigned copy_shift; /* a small table has 1 << copy_shift places for each cell, so that lanes do not collide */
  unsigned places, pitch;
} pkmi_block_layout;

PKMI_INLINE unsigned pkmi_place_bytes(const pkmi_block_shape *shape, const pkmi_block_layout *layout) {
  return shape->select_bytes * shape->selects + 4 * (shape->has_counts + layout->sum_limbs + layout->square_limbs);
}

PKMI_INLINE int pkmi_layout_fits(const pkmi_block_shape *shape, const pkmi_block_layout *layout) {
  return (pkmi_u64)layout->pitch * pkmi_place_bytes(shape, layout) <= shape->room;
}

/* The layout with the fewest passes for values at 32 * `width` positions. It may not fit even with the most. */
PKMI_INLINE pkmi_block_layout pkmi_layout_of_width(const pkmi_block_shape *shape, unsigned width) {
  unsigned is_long = pkmi_magnitude_bits(shape->kind) > 32;
  unsigned square_width = pkmi_is_float(shape->kind) ? 2 * width : 1;
  pkmi_block_layout layout = {0,
                              32 * width,
                              shape->has_sums ? 1 + is_long + width : 0,
                              shape->has_squares ? 2 + 2 * is_long + square_width : 0,
                              0,
                              0,
                              0,
                              0};
  for (;; layout.pass_shift++) {
    unsigned shift = PKMI_SHARE_INTERLEAVE + layout.pass_shift + (shape->is_exchanged ? PKMI_OWNER_SHIFT : 0);
    layout.places = (((shape->cells - 1) >> shift) + 1) << PKMI_SHARE_INTERLEAVE;
    layout.pitch = layout.places + (shape->is_exchanged ? PKMI_CACHE_PLACES : 0);
    if (layout.pass_shift == PKMI_MOST_PASS_SHIFT || pkmi_layout_fits(shape, &layout)) return layout;
  }
}

/* The planner has seen that a width of 1 fits. `sampled` need not hold every value. */
PKMI_INLINE pkmi_block_layout pkmi_layout_for(const pkmi_block_shape *shape, pkmi_extent sampled) {
  const unsigned least_spare = 8, most_above = 4; /* positions; a tail toward zero is the commoner */
  pkmi_format format = pkmi_format_of(shape->kind);
  pkmi_block_layout layout = pkmi_layout_of_width(shape, 1);
  if (pkmi_is_float(shape->kind) && shape->has_sums) {
    sampled = pkmi_or_extent_of_one(shape->kind, sampled);
    unsigned highest = sampled.highest;
    unsigned needed = highest - ~sampled.inverted_lowest + 1;
    while (layout.span < needed + least_spare) {
      pkmi_block_layout wider = pkmi_layout_of_width(shape, layout.span / 32 + 1);
      if (!pkmi_layout_fits(shape, &wider) || (layout.span >= needed && wider.pass_shift > layout.pass_shift)) break;
      layout = wider;
    }
    /* The span has no denormal, infinity or NaN, so that one test sends those aside too. */
    unsigned above = layout.span > needed ? (unsigned)pkmi_smaller((layout.span - needed) / 2, most_above) : 0;
    unsigned end = (unsigned)pkmi_smaller(highest + 1 + above, pkmi_position(format, pkmi_infinity(format)));
    layout.span = (unsigned)pkmi_smaller(layout.span, end - pkmi_position(format, 0));
    layout.unit = end - layout.span;
  }
  unsigned most = (unsigned)pkmi_smaller(PKMI_MOST_COPIED_PLACES, shape->room / pkmi_place_bytes(shape, &layout));
  while (!shape->is_exchanged && 1U << layout.copy_shift < PKMI_LANES && 2 * layout.places <= most) {
    layout.copy_shift++;
    layout.pitch = layout.places *= 2;
  }
  return layout;
}

/* In each round of an exchange, each block sends each owner a run of up to this many records. A run is an array of
 * their places, one of their values, and if words are selected one of their rows, counted from the round's first.
 * Each array is whole sectors. */
#define PKMI_RUN_DEPTH(value_bytes, select_bytes) \
  ((value_bytes) == 0 ? 192U : (select_bytes) ? 64U : (value_bytes) == 4 ? 96U : 80U)
#define PKMI_RUN_BYTES(value_bytes, select_bytes) \
  (PKMI_RUN_DEPTH(value_bytes, select_bytes) * ((value_bytes) + ((select_bytes) == 8 ? 4 : 2)))

/* In shared memory, runs are an odd number of 16 bytes apart, which spreads them over the banks. */
#define PKMI_STAGED_BYTES(run_bytes) ((run_bytes) | 16)

/* It is followed by the runs: for each round that it holds, for each owner, for each sender. */
typedef struct __attribute__((aligned(128))) {
  uint32_t arrivals;
  uint32_t __attribute__((aligned(128))) lengths[PKMI_RING_ROUNDS * PKMI_OWNERS * PKMI_OWNERS];
} pkmi_ring;

PKMI_INLINE pkmi_u64 pkmi_ring_bytes(unsigned run_bytes) {
  return 128 + sizeof(pkmi_ring) + (pkmi_u64)PKMI_RING_ROUNDS * PKMI_OWNERS * PKMI_OWNERS * run_bytes;
}

#endif
