/* The accumulate reducer's table. A sum is a long fixed-point integer, cut into digits 32 bits apart, with a plane of
 * signed 64-bit words for each digit. A table has planes for a window of the digits, so that its memory follows the
 * magnitudes in use. It is cleared to zero and merges by addition; totals.h decodes it. */
#ifndef LIB_CORE_PLANES_H
#define LIB_CORE_PLANES_H

#include <packmin/detail/sizes.h>

#include "lib/core/columns.h"

/* Digits first .. first + count - 1. Digit k counts units of 2^(32 k + pkmi_unit_of(kind)). */
typedef struct {
  unsigned first, count;
} pkmi_window;

/* Any of the three pointers may be NULL. A sum of squares has the unit's square, and a window twice as far up and twice
 * as wide, whose planes follow those of the sums. */
typedef struct {
  pkmi_u64 *counts;   /* of the values that are not NaN */
  pkmi_u64 *specials; /* fields that are not zero if such a value was added */
  pkmi_u64 *digits;
  pkmi_u64 cells; /* words from one plane to the next */
  pkmi_window window;
  int has_squares;
  int notes_nan; /* some result propagates it */
} pkmi_planes;

/* Each field has room for the sum of 2^20 tables. */
#define PKMI_HAS_INFINITY 1ULL
#define PKMI_HAS_MINUS_INFINITY (1ULL << 21)
#define PKMI_HAS_NAN (1ULL << 42)
#define PKMI_SPECIAL_FIELD ((1ULL << 21) - 1)

/* A table that outlives a call has this many digits above its values' own, which take the carries of 2^63 rows. */
enum { PKMI_CARRY_DIGITS = 2 };

PKMI_INLINE int pkmi_unit_of(pkmi_kind kind) { return pkmi_is_float(kind) ? pkmi_format_of(kind).unit : 0; }

/* The most bits in a magnitude. */
PKMI_INLINE unsigned pkmi_magnitude_bits(pkmi_kind kind) {
  return pkmi_is_float(kind) ? (unsigned)pkmi_format_of(kind).fraction_bits + 1 : kind < PKMI_U64 ? 32 : 64;
}

/* A finite value: magnitude * 2^position units, perhaps negated. */
typedef struct {
  pkmi_u64 magnitude;
  unsigned position;
  int is_negative;
} pkmi_number;

/* `bits`, here and below, are as pkmi_value_bits gives them. Returns the field for a value that is not finite, or 0. */
PKMI_INLINE pkmi_u64 pkmi_special_of(pkmi_kind kind, pkmi_u64 bits) {
  if (pkmi_is_nan(kind, bits)) return PKMI_HAS_NAN;
  pkmi_u64 infinity = pkmi_infinity(pkmi_format_of(kind)) << (kind == PKMI_F32 ? 32 : 0);
  if (!pkmi_is_float(kind) || (bits & ~PKMI_SIGN) != infinity) return 0;
  return bits & PKMI_SIGN ? PKMI_HAS_MINUS_INFINITY : PKMI_HAS_INFINITY;
}

PKMI_INLINE pkmi_number pkmi_number_of(pkmi_kind kind, pkmi_u64 bits) {
  unsigned unused = kind < PKMI_U64 ? 32 : 0;
  pkmi_number number = {bits >> unused, 0, kind != PKMI_U32 && kind != PKMI_U64 && (bits & PKMI_SIGN)};
  if (pkmi_is_float(kind)) {
    pkmi_format format = pkmi_format_of(kind);
    number.position = pkmi_position(format, bits >> unused);
    number.magnitude = pkmi_significand(format, bits >> unused);
  } else if (number.is_negative) {
    number.magnitude = (0 - bits) >> unused;
  }
  return number;
}

/* The lowest and the highest position among finite values that are not zero. The lowest is inverted, so that both merge
 * by taking the larger, and all zero stands for no such value. */
typedef struct {
  pkmi_u32 inverted_lowest, highest;
} pkmi_extent;

PKMI_INLINE pkmi_extent pkmi_join_extents(pkmi_extent a, pkmi_extent b) {
  pkmi_extent both = {a.inverted_lowest > b.inverted_lowest ? a.inverted_lowest : b.inverted_lowest,
                      a.highest > b.highest ? a.highest : b.highest};
  return both;
}

PKMI_INLINE pkmi_extent pkmi_extent_of(pkmi_kind kind, pkmi_u64 bits) {
  pkmi_number number = pkmi_number_of(kind, bits);
  int counts = number.magnitude && !pkmi_special_of(kind, bits);
  pkmi_extent extent = {counts ? ~number.position : 0, counts ? number.position : 0};
  return extent;
}

/* The window that takes values of an extent, with `above` digits for carries. It has no digit if they need none. */
PKMI_INLINE pkmi_window pkmi_window_for(pkmi_kind kind, pkmi_extent extent, unsigned above) {
  pkmi_window window = {0, 0};
  if (!extent.inverted_lowest) return window;
  window.first = ~extent.inverted_lowest / 32;
  window.count = extent.highest / 32 + (pkmi_magnitude_bits(kind) > 32 ? 2 : 1) + above - window.first;
  return window;
}

/* Every digit that values of a kind can need. For floats, these are the digits of the header's cells. */
PKMI_INLINE pkmi_window pkmi_whole_window(pkmi_kind kind) {
  pkmi_format format = pkmi_format_of(kind);
  pkmi_extent all = {~0U, pkmi_is_float(kind) ? pkmi_position(format, pkmi_infinity(format) - 1) : 0};
  return pkmi_window_for(kind, all, PKMI_CARRY_DIGITS);
}

PKMI_INLINE int pkmi_window_holds(pkmi_window outer, pkmi_window inner) {
  return !inner.count || (inner.first >= outer.first && inner.first + inner.count <= outer.first + outer.count);
}

/* One long integer of one cell: its sum, or its sum of squares. Digit k is at words[(k - window.first) * pitch]. */
typedef struct {
  pkmi_u64 *words;
  pkmi_u64 pitch;
  pkmi_window window;
} pkmi_digits;

PKMI_INLINE pkmi_digits pkmi_sum_in(const pkmi_planes *planes, pkmi_u64 cell) {
  pkmi_digits digits = {planes->digits + cell, planes->cells, planes->window};
  return digits;
}

PKMI_INLINE pkmi_digits pkmi_squares_in(const pkmi_planes *planes, pkmi_u64 cell) {
  pkmi_window window = {2 * planes->window.first, 2 * planes->window.count};
  pkmi_digits digits = {planes->digits + planes->window.count * planes->cells + cell, planes->cells, window};
  return digits;
}

/* Returns the word as it was. `is_alone`, a constant, says that no other thread has it. */
PKMI_INLINE pkmi_u64 pkmi_add_word(int is_alone, pkmi_u64 *word, pkmi_u64 amount) {
  if (!is_alone) return pkmi_add_64(word, amount);
  pkmi_u64 before = *word;
  *word = before + amount;
  return before;
}

/* Adds a signed amount to digit k. Whichever thread overflows a word passes what it lost to the next. Each of these
 * returns 0 if the window lacked a digit that it needed, and the table is then spoiled. */
PKMI_INLINE int pkmi_add_amount(int is_alone, pkmi_digits to, unsigned k, pkmi_u64 amount) {
  for (k -= to.window.first; amount; k++) {
    if (k >= to.window.count) return 0;
    amount = pkmi_overflow(pkmi_add_word(is_alone, &to.words[k * to.pitch], amount), amount) << 32;
  }
  return 1;
}

/* A number of up to 56 bits goes to one word, which then seldom overflows. A longer one leaves only 32 bits there. */
PKMI_INLINE int pkmi_add_number(int is_alone, pkmi_digits to, pkmi_number number) {
  unsigned shift = number.position % 32;
  int is_long = number.magnitude >> (56 - shift) != 0;
  pkmi_u64 low = number.magnitude << shift & (is_long ? 0xFFFFFFFFU : ~0ULL);
  pkmi_u64 high = is_long ? number.magnitude >> (32 - shift) : 0;
  int fits = pkmi_add_amount(is_alone, to, number.position / 32, number.is_negative ? 0 - low : low);
  return pkmi_add_amount(is_alone, to, number.position / 32 + 1, number.is_negative ? 0 - high : high) && fits;
}

PKMI_INLINE int pkmi_add_square(int is_alone, pkmi_digits to, pkmi_number number) {
  __uint128_t square = (__uint128_t)number.magnitude * number.magnitude;
  pkmi_number low = {(pkmi_u64)square, 2 * number.position, 0};
  pkmi_number high = {(pkmi_u64)(square >> 64), 2 * number.position + 64, 0};
  int fits = pkmi_add_number(is_alone, to, low);
  return pkmi_add_number(is_alone, to, high) && fits;
}

PKMI_INLINE void pkmi_note_special(const pkmi_planes *planes, pkmi_u64 cell, pkmi_u64 special) {
  if (!planes->specials || (special == PKMI_HAS_NAN && !planes->notes_nan)) return;
  pkmi_u64 *word = &planes->specials[cell];
  /* A field that is not zero is left alone, so that this cannot fill it up. */
  for (pkmi_u64 seen = pkmi_load_64(0, word), found; !(seen & special * PKMI_SPECIAL_FIELD); seen = found) {
    found = pkmi_cas_64(word, seen, seen | special);
    if (found == seen) break;
  }
}

/* All that a value does to a table, but for its count. */
PKMI_INLINE int pkmi_add_value(int is_alone, const pkmi_planes *planes, pkmi_u64 cell, pkmi_kind kind, pkmi_u64 bits) {
  pkmi_u64 special = pkmi_special_of(kind, bits);
  if (special) pkmi_note_special(planes, cell, special);
  if (special || !planes->digits) return 1;
  pkmi_number number = pkmi_number_of(kind, bits);
  int fits = pkmi_add_number(is_alone, pkmi_sum_in(planes, cell), number);
  return (!planes->has_squares || pkmi_add_square(is_alone, pkmi_squares_in(planes, cell), number)) && fits;
}

#endif
