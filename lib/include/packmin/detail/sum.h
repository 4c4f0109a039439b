/* Exact sums, in place of atomicAdd on floats. Adding integers is commutative and associative, so a cell has the same
 * bytes whatever order the threads ran in, and its total is rounded only once.
 *
 * A cell is empty when all zero. Unlike an offer, an addition that is repeated counts twice.
 */
#ifndef PACKMIN_SUM_H
#define PACKMIN_SUM_H

#include "atomics.h"
#include "digits.h"

/* The sum of digit k * 2^(32 k - 179), each as a signed integer, and flags for the kinds of value that were added. The
 * top two digits take only carries, and have room for those of 2^64 additions. */
typedef struct pkm_sum_f32 {
  pkmi_u64 pkmi_digits[11];
  pkmi_u64 pkmi_flags;
} pkm_sum_f32;

/* The same, of digit k * 2^(32 k - 1075). */
typedef struct pkm_sum_f64 {
  pkmi_u64 pkmi_digits[67];
  pkmi_u64 pkmi_flags;
} pkm_sum_f64;

enum { PKMI_SAW_INFINITY = 1, PKMI_SAW_MINUS_INFINITY = 2, PKMI_SAW_NAN = 4, PKMI_SAW_FINITE = 8 };

#define PKMI_DIGITS_IN(sum) ((unsigned)(sizeof(sum)->pkmi_digits / sizeof(pkmi_u64)))

/* A cell of either format, as its writers see it. */
typedef struct {
  pkmi_u64 *digits, *flags;
  unsigned count;
} pkmi_cell;

PKMI_INLINE pkmi_cell pkmi_cell_f32(pkm_sum_f32 *sum) {
  pkmi_cell cell = {sum->pkmi_digits, &sum->pkmi_flags, PKMI_DIGITS_IN(sum)};
  return cell;
}

PKMI_INLINE pkmi_cell pkmi_cell_f64(pkm_sum_f64 *sum) {
  pkmi_cell cell = {sum->pkmi_digits, &sum->pkmi_flags, PKMI_DIGITS_IN(sum)};
  return cell;
}

/* Adds an amount of at most 2^62, of either sign, to a word, and returns its pkmi_overflow. The first addition to a
 * cell is sure to meet a zero, so only those that do set `met_zero`, and spend an atomic on the cell's flags. */
PKMI_INLINE pkmi_u64 pkmi_add_to_word(pkmi_u64 *word, pkmi_u64 amount, int *met_zero) {
#ifdef __CUDA_ARCH__
  /* Shared memory would make a CAS loop of a 64-bit addition, so it gets one for each half. The lower half is unsigned,
   * and only the upper can overflow. */
  if (!pkmi_is_global(word)) {
    pkmi_u32 low = (pkmi_u32)amount;
    pkmi_u32 low_before = low ? pkmi_add_32((pkmi_u32 *)word, low) : 1;
    pkmi_u32 high = (pkmi_u32)(amount >> 32) + (low_before + low < low);
    pkmi_u32 high_before = high ? pkmi_add_32((pkmi_u32 *)word + 1, high) : 1;
    *met_zero |= low_before == 0 || high_before == 0;
    return pkmi_overflow(pkmi_from_u32(high_before), pkmi_from_u32(high));
  }
#endif
  pkmi_u64 before = pkmi_add_64(word, amount);
  *met_zero |= before == 0;
  return pkmi_overflow(before, amount);
}

/* Whichever thread overflows a word passes what it lost to the digit that counts 2^64 of its units. The overflows of a
 * word, up and down, net to the same number in any order. */
PKMI_INLINE void pkmi_add_to_digit(pkmi_cell cell, unsigned k, pkmi_u64 amount, int *met_zero) {
#ifdef __CUDA_ARCH__
#pragma unroll 1
#endif
  for (; amount && k < cell.count; k += 2) amount = pkmi_add_to_word(&cell.digits[k], amount, met_zero);
}

PKMI_INLINE void pkmi_add(pkmi_format format, pkmi_cell cell, pkmi_u64 bits) {
  pkmi_u64 size = bits & ~pkmi_sign_bit(format);
  if (size >= pkmi_infinity(format)) {
    pkmi_u32 infinity = bits == size ? PKMI_SAW_INFINITY : PKMI_SAW_MINUS_INFINITY;
    pkmi_set_flags(cell.flags, size > pkmi_infinity(format) ? (pkmi_u32)PKMI_SAW_NAN : infinity);
    return;
  }
  pkmi_addend addend = pkmi_split(format, bits);
  /* A zero touches no digit, so it looks at the flag instead. */
  int may_be_first = size == 0 && !(pkmi_load_flags(cell.flags) & PKMI_SAW_FINITE);
  pkmi_add_to_digit(cell, addend.digit, addend.low, &may_be_first);
  pkmi_add_to_digit(cell, addend.digit + 1, addend.high, &may_be_first);
  if (may_be_first) pkmi_set_flags(cell.flags, PKMI_SAW_FINITE);
}

/* A word may be too large for one amount, so it goes in two halves. */
PKMI_INLINE void pkmi_merge_sum(pkmi_cell cell, const pkmi_u64 *digits, pkmi_u64 flags) {
  int unused = 0;
  for (unsigned k = 0; k < cell.count; k++) {
    pkmi_u64 half = (pkmi_u64)((long long)digits[k] / 2);
    pkmi_add_to_digit(cell, k, half, &unused);
    pkmi_add_to_digit(cell, k, digits[k] - half, &unused);
  }
  if (flags) pkmi_set_flags(cell.flags, (pkmi_u32)flags);
}

PKMI_INLINE pkmi_u64 pkmi_total(pkmi_format format, const pkmi_u64 *digits, unsigned count, pkmi_u64 flags) {
  switch (flags & (PKMI_SAW_INFINITY | PKMI_SAW_MINUS_INFINITY)) {
    case 0: return pkmi_round_digits(format, digits, (int)count);
    case PKMI_SAW_INFINITY: return pkmi_infinity(format);
    case PKMI_SAW_MINUS_INFINITY: return pkmi_infinity(format) | pkmi_sign_bit(format);
    default: return pkmi_infinity(format) | 1ULL << (format.fraction_bits - 1);
  }
}

/* Adds a value exactly, from any number of threads, with no lock and no retry. NaN is skipped. */
PKMI_INLINE void pkm_add_f32(pkm_sum_f32 *sum, float value) {
  pkmi_add(pkmi_format_of(PKMI_F32), pkmi_cell_f32(sum), pkmi_from_f32(value) >> 32);
}
PKMI_INLINE void pkm_add_f64(pkm_sum_f64 *sum, double value) {
  pkmi_add(pkmi_format_of(PKMI_F64), pkmi_cell_f64(sum), pkmi_from_f64(value));
}

/* Adds all that `other` holds, whose writers have finished, while other threads may add to `sum` too. The bytes are
 * those that adding each of its values would give. */
PKMI_INLINE void pkm_merge_sum_f32(pkm_sum_f32 *sum, const pkm_sum_f32 *other) {
  pkmi_merge_sum(pkmi_cell_f32(sum), other->pkmi_digits, other->pkmi_flags);
}
PKMI_INLINE void pkm_merge_sum_f64(pkm_sum_f64 *sum, const pkm_sum_f64 *other) {
  pkmi_merge_sum(pkmi_cell_f64(sum), other->pkmi_digits, other->pkmi_flags);
}

/* The exact sum, rounded once, to nearest even. Call it after the writers have finished: until then a carry may be on
 * its way. A zero is +0.0, and infinities of both signs give NaN. */
PKMI_INLINE float pkm_total_f32(const pkm_sum_f32 *sum) {
  return pkmi_to_f32(pkmi_total(pkmi_format_of(PKMI_F32), sum->pkmi_digits, PKMI_DIGITS_IN(sum), sum->pkmi_flags)
                     << 32);
}
PKMI_INLINE double pkm_total_f64(const pkm_sum_f64 *sum) {
  return pkmi_to_f64(pkmi_total(pkmi_format_of(PKMI_F64), sum->pkmi_digits, PKMI_DIGITS_IN(sum), sum->pkmi_flags));
}

#endif
