/* Decodes a cell of counts and exact sums to a count, any, sum, mean, var or std. Its words need not be carried. */
#ifndef LIB_CORE_TOTALS_H
#define LIB_CORE_TOTALS_H

#include "lib/core/accumulate.h"
#include "lib/core/findings.h"
#include "lib/core/ops.h"
#include "lib/core/variance.h"

/* What a result needs of a cell, in either layout. */
typedef struct {
  pkmi_u64 count, specials;
  pkmi_digits sum, squares;
} pkmi_moments;

PKMI_INLINE int pkmi_has_special(pkmi_u64 specials, pkmi_u64 special) {
  return (specials & special * PKMI_SPECIAL_FIELD) != 0;
}

/* The format of a float type as it is stored. Only f32 and f64 have a unit. */
PKMI_INLINE pkmi_format pkmi_stored_format(pkm_type type) {
  pkmi_format f16 = {10, 5, 0};
  pkmi_format bf16 = {7, 8, 0};
  return type == PKM_F16 ? f16 : type == PKM_BF16 ? bf16 : pkmi_format_of(pkmi_type_kind(type));
}

/* A float type's one NaN, or NaT. */
PKMI_INLINE pkmi_u64 pkmi_raw_nan(pkm_type type) {
  pkmi_format format = pkmi_stored_format(type);
  return type == PKM_TIME64 ? PKMI_SIGN : pkmi_infinity(format) | 1ULL << (format.fraction_bits - 1);
}

/* The largest size that an integer or a time of this sign can have. */
PKMI_INLINE pkmi_u64 pkmi_largest_size(pkm_type type, int is_negative) {
  pkmi_u64 ones = ~0ULL >> (64 - 8 * pkmi_type_bytes(type));
  if (type == PKM_TIME64) return ones >> 1;
  return pkmi_type_is_signed(type) ? (ones >> 1) + (is_negative != 0) : is_negative ? 0 : ones;
}

/* Rounds a number to any type. Returns 0, and leaves `raw` alone, if it overflows an integer or a time. */
PKMI_INLINE int pkmi_round_to_type(pkm_type type, pkmi_leading number, pkmi_u64 *raw) {
  if (pkmi_is_float(pkmi_type_kind(type))) {
    *raw = pkmi_nearest_float(pkmi_stored_format(type), number);
    return 1;
  }
  __uint128_t size = pkmi_nearest_size(number);
  if (size > pkmi_largest_size(type, number.is_negative)) return 0;
  *raw = number.is_negative ? 0 - (pkmi_u64)size : (pkmi_u64)size;
  return 1;
}

/* Like pkmi_round_to_type, for a cell's result. It leaves `raw` alone for an empty cell too. */
PKMI_INLINE int pkmi_total_of(const pkmi_moments *cell, pkm_type type, const pkmi_totals *totals, pkmi_u64 *raw) {
  int op = pkmi_plain_op(totals->op);
  int unit = pkmi_unit_of(pkmi_type_kind(type));
  int is_empty = cell->count <= (pkmi_has_squares(op) ? totals->ddof : 0);
  if (cell->specials) {
    int rises = pkmi_has_special(cell->specials, PKMI_HAS_INFINITY);
    int falls = pkmi_has_special(cell->specials, PKMI_HAS_MINUS_INFINITY);
    int has_nan =
        pkmi_type_has_nan(type) && pkmi_propagates(totals->op) && pkmi_has_special(cell->specials, PKMI_HAS_NAN);
    if (has_nan || (!is_empty && pkmi_is_float(pkmi_type_kind(type)) && (rises || falls))) {
      pkmi_format format = pkmi_stored_format(totals->type);
      has_nan |= (rises && falls) || pkmi_has_squares(op);
      *raw = has_nan ? pkmi_raw_nan(totals->type) : pkmi_infinity(format) | (falls ? pkmi_sign_bit(format) : 0);
      return 1;
    }
  }
  if (is_empty) return 1;

  pkmi_leading number;
  if (pkmi_has_squares(op)) {
    number = pkmi_variance(cell->sum, cell->squares, unit, cell->count, totals->ddof);
    if (number.is_negative) {
      *raw = pkmi_raw_nan(totals->type);
      return 1;
    }
    if (op == PKM_STD) number = pkmi_square_root(number);
  } else {
    number = pkmi_leading_of(cell->sum, unit);
    if (op == PKM_MEAN) number = pkmi_divide(number, cell->count, pkmi_type_bytes(totals->type) < 8);
  }
  return pkmi_round_to_type(totals->type, number, raw);
}

/* Like pkmi_total_of, for count and any. */
PKMI_INLINE int pkmi_count_of(pkmi_u64 count, const pkmi_totals *totals, pkmi_u64 *raw) {
  pkmi_u64 result = totals->op == PKM_ANY ? 1 : count;
  if (pkmi_is_float(pkmi_type_kind(totals->type))) {
    return !count || pkmi_round_to_type(totals->type, pkmi_normalize(result, 0, 0, 0), raw);
  }
  if (result > pkmi_largest_size(totals->type, 0)) return 0;
  *raw = count ? result : *raw;
  return 1;
}

/* A call has no findings only if no rows can make its result overflow. */
PKMI_INLINE void pkmi_write_total(const pkmi_totals *totals, pkmi_u64 at, pkmi_u64 raw, int fits,
                                  pkmi_findings *findings) {
  if (!fits && findings) pkmi_raise(&findings->inverted_cell, ~at);
  pkmi_write(pkmi_type_bytes(totals->type), totals->values, at, raw);
}

PKMI_INLINE pkmi_digits pkmi_next_cell(pkmi_digits digits) {
  digits.words++;
  return digits;
}

/* Decodes `count` neighbouring cells, from `first`, of planes that hold values of `type`, to totals->values[at] and on.
 * An integer that does not fit is noted in `findings`, and gives the fill. A sum whose fill is all zero bits needs no
 * counts. A CPU should take some hundreds of cells at once, so that it reads planes of zeros in order, and only once.
 */
PKMI_INLINE void pkmi_decode_totals(const pkmi_planes *planes, pkm_type type, pkmi_u64 first, pkmi_u64 count,
                                    const pkmi_totals *totals, pkmi_u64 at, pkmi_findings *findings) {
  int only_counts = pkmi_only_counts(totals->op);
  pkmi_moments moments = {1, 0, {0, 0, {0, 0}}, {0, 0, {0, 0}}};
  for (pkmi_u64 i = 0; i < count; i++) {
    if (pkmi_plain_op(totals->op) != PKM_SUM || totals->fill) moments.count = planes->counts[first + i];
    if (!only_counts && planes->specials && pkmi_type_has_nan(type)) moments.specials = planes->specials[first + i];
    if (!only_counts && planes->window.count) {
      moments.sum = i ? pkmi_next_cell(moments.sum) : pkmi_trim(pkmi_sum_in(planes, first), count);
      if (pkmi_has_squares(totals->op)) {
        moments.squares = i ? pkmi_next_cell(moments.squares) : pkmi_trim(pkmi_squares_in(planes, first), count);
      }
    }
    pkmi_u64 raw = totals->fill;
    int fits = only_counts ? pkmi_count_of(moments.count, totals, &raw) : pkmi_total_of(&moments, type, totals, &raw);
    pkmi_write_total(totals, at + i, raw, fits, findings);
  }
}

/* The same for one cell, as a GPU's thread takes them. */
PKMI_INLINE void pkmi_decode_total(const pkmi_planes *planes, pkm_type type, pkmi_u64 cell, const pkmi_totals *totals,
                                   pkmi_u64 at, pkmi_findings *findings) {
  pkmi_decode_totals(planes, type, cell, 1, totals, at, findings);
}

#endif
