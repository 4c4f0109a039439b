/* The accumulate reducer: counts, and exact sums of one column. Every row must reach it exactly once. */
#ifndef LIB_CORE_ACCUMULATE_H
#define LIB_CORE_ACCUMULATE_H

#include "lib/core/planes.h"

enum {
  PKMI_MOST_TOTALS = 6,
  /* A one-shot call of under 2^38 rows needs one digit less than a table: the top word holds under 2^(24 + 38). */
  PKMI_ONE_SHOT_CARRY_DIGITS = 1,
};

#define PKMI_MOST_ONE_SHOT_ROWS (1ULL << 38)

/* One result that a table is decoded to: a pkm_result with its defaults filled in. */
typedef struct {
  void *values;
  pkmi_u64 fill; /* raw */
  pkm_type type;
  int op;
  unsigned ddof;
} pkmi_totals;

typedef struct {
  pkm_column values; /* of PKM_NO_TYPE to count rows */
  unsigned features; /* as for a selection */
  pkmi_planes planes;
  /* With any totals, the call is one-shot, and the planes are scratch that needs clearing. They are laid out for all
   * the cells, and their window is not chosen yet: it starts at digit 0, and is as wide as there is room for. Values
   * that need a wider one are taken in passes, each for a range of cells, in the same memory. */
  unsigned totals_count;
  pkmi_totals totals[PKMI_MOST_TOTALS];
} pkmi_accumulator;

/* The values whose extent is wanted. */
typedef struct {
  pkm_column values;
  pkmi_u64 rows;
  unsigned features;
  const uint8_t *valid; /* or NULL */
} pkmi_survey;

PKMI_INLINE pkmi_extent pkmi_extent_at(const pkmi_survey *survey, pkmi_u64 i) {
  pkm_type type = survey->values.type;
  int is_masked = survey->valid && !survey->valid[survey->features == 1 ? i : i / survey->features];
  return pkmi_extent_of(pkmi_type_kind(type), is_masked ? 0 : pkmi_value_bits(type, pkmi_raw_at(survey->values, i)));
}

/* A sample of floats that has no extent is taken to have that of 1. */
PKMI_INLINE pkmi_extent pkmi_or_extent_of_one(pkmi_kind kind, pkmi_extent sampled) {
  return sampled.inverted_lowest ? sampled
                                 : pkmi_extent_of(kind, kind == PKMI_F32 ? pkmi_from_f32(1) : pkmi_from_f64(1));
}

/* Whether some values of its type would not fit an accumulator's planes. */
PKMI_INLINE int pkmi_may_lack_digits(const pkmi_accumulator *accumulator) {
  pkmi_window whole = pkmi_whole_window(pkmi_type_kind(accumulator->values.type));
  unsigned unused = accumulator->totals_count ? PKMI_CARRY_DIGITS - PKMI_ONE_SHOT_CARRY_DIGITS : 0;
  return accumulator->planes.digits && accumulator->planes.window.count + unused < whole.count;
}

PKMI_INLINE pkmi_u64 pkmi_plane_count(const pkmi_planes *planes) {
  unsigned digits = planes->digits ? planes->window.count * (planes->has_squares ? 3 : 1) : 0;
  return (planes->counts ? 1U : 0) + (planes->specials ? 1U : 0) + digits;
}

PKMI_INLINE pkmi_u64 *pkmi_first_word(const pkmi_planes *planes) {
  return planes->counts ? planes->counts : planes->specials ? planes->specials : planes->digits;
}

/* A one-shot window for floats, of `least` to `most` digits, that is likely to hold a column of which `sampled` is the
 * extent of a thousand values. Tails toward zero are the longer. */
PKMI_INLINE pkmi_window pkmi_window_around(pkmi_kind kind, pkmi_extent sampled, unsigned least, unsigned most) {
  const unsigned below = 32, above = 8;
  unsigned all = pkmi_whole_window(kind).count - PKMI_CARRY_DIGITS + PKMI_ONE_SHOT_CARRY_DIGITS;
  sampled = pkmi_or_extent_of_one(kind, sampled);
  pkmi_extent likely = {~(pkmi_u32)(pkmi_larger(~sampled.inverted_lowest, below) - below), sampled.highest + above};
  pkmi_window wanted = pkmi_window_for(kind, likely, PKMI_ONE_SHOT_CARRY_DIGITS);
  unsigned count = (unsigned)pkmi_smaller(pkmi_larger(wanted.count, least), most);
  unsigned end = wanted.first + wanted.count + (count > wanted.count ? (count - wanted.count) / 2 : 0);
  pkmi_window window = {(unsigned)pkmi_larger(pkmi_smaller(end, all), count) - count, count};
  return window;
}

/* A one-shot call's planes, laid out for a window, with as many of the cells as then fit. */
PKMI_INLINE pkmi_planes pkmi_lay_out(const pkmi_planes *room, pkmi_window window) {
  pkmi_planes planes = *room;
  planes.window = window;
  if (window.count <= room->window.count) return planes;
  planes.cells = room->cells * pkmi_plane_count(room) / pkmi_plane_count(&planes);
  pkmi_u64 *next = pkmi_first_word(room) + (planes.counts ? planes.cells : 0);
  planes.specials = planes.specials ? next : NULL;
  planes.digits = next + (planes.specials ? planes.cells : 0);
  return planes;
}

#endif
