/* Exact sums, in place of atomicAdd on floats. Adding integers is commutative and associative, so a cell has the same
 * bytes whatever order the threads ran in, and its total is rounded only once.
 *
 * A cell is empty when all zero. Unlike an offer, an addition that is repeated counts twice.
 */
#ifndef PACKMIN_SUM_H
#define PACKMIN_SUM_H

#include "atomics.h"
#include "digits.h"

/* The sum of digits[k] * 2^(32 k - 179), each as a signed integer, and a bit for each special value that was added. The
 * top two digits take only carries, and have room for those of 2^64 additions. */
typedef struct pkm_sum_f32 {
  pkmi_u64 digits[11];
  pkmi_u64 specials;
} pkm_sum_f32;

/* The same, of digits[k] * 2^(32 k - 1075). */
typedef struct pkm_sum_f64 {
  pkmi_u64 digits[67];
  pkmi_u64 specials;
} pkm_sum_f64;

enum { PKMI_SAW_INFINITY = 1, PKMI_SAW_MINUS_INFINITY = 2, PKMI_SAW_NAN = 4 };

#define PKMI_DIGITS_IN(sum) ((unsigned)(sizeof(sum)->digits / sizeof(sum)->digits[0]))

/* Adds an amount of less than 2^62, of either sign, to a word, and returns its pkmi_overflow. */
PKMI_INLINE pkmi_u64 pkmi_add_to_word(pkmi_u64 *word, pkmi_u64 amount) {
#ifdef __CUDA_ARCH__
  /* Shared memory would make a CAS loop of a 64-bit addition, so it gets one for each half. The lower half is unsigned,
   * and only the upper can overflow. */
  if (!__isGlobal(word)) {
    pkmi_u32 low = (pkmi_u32)amount;
    pkmi_u32 high = (pkmi_u32)(amount >> 32) + (pkmi_add_32((pkmi_u32 *)word, low) + low < low);
    return high ? pkmi_overflow(pkmi_from_u32(pkmi_add_32((pkmi_u32 *)word + 1, high)), pkmi_from_u32(high)) : 0;
  }
#endif
  return pkmi_overflow(pkmi_add_64(word, amount), amount);
}

/* Whichever thread overflows a word passes what it lost to the digit that counts 2^64 of its units. The overflows of a
 * word, up and down, net to the same number in any order. */
PKMI_INLINE void pkmi_add_to_digit(pkmi_u64 *digits, unsigned count, unsigned k, pkmi_u64 amount) {
#ifdef __CUDA_ARCH__
#pragma unroll 1
#endif
  for (; amount && k < count; k += 2) amount = pkmi_add_to_word(&digits[k], amount);
}

PKMI_INLINE void pkmi_add(pkmi_format format, pkmi_u64 *digits, unsigned count, pkmi_u64 *specials, pkmi_u64 bits) {
  pkmi_u64 size = bits & ~pkmi_sign_bit(format);
  if (size >= pkmi_infinity(format)) {
    pkmi_u32 infinity = bits == size ? PKMI_SAW_INFINITY : PKMI_SAW_MINUS_INFINITY;
    pkmi_or_64(specials, size > pkmi_infinity(format) ? (pkmi_u32)PKMI_SAW_NAN : infinity);
    return;
  }
  pkmi_addend addend = pkmi_split(format, bits);
  pkmi_add_to_digit(digits, count, addend.digit, addend.low);
  pkmi_add_to_digit(digits, count, addend.digit + 1, addend.high);
}

PKMI_INLINE pkmi_u64 pkmi_total(pkmi_format format, const pkmi_u64 *digits, unsigned count, pkmi_u64 specials) {
  switch (specials & (PKMI_SAW_INFINITY | PKMI_SAW_MINUS_INFINITY)) {
    case 0: return pkmi_round_digits(format, digits, (int)count);
    case PKMI_SAW_INFINITY: return pkmi_infinity(format);
    case PKMI_SAW_MINUS_INFINITY: return pkmi_infinity(format) | pkmi_sign_bit(format);
    default: return pkmi_infinity(format) | 1ULL << (format.fraction_bits - 1);
  }
}

/* Adds a value exactly, from any number of threads, with no lock and no retry. NaN is skipped. */
PKMI_INLINE void pkm_add_f32(pkm_sum_f32 *sum, float value) {
  pkmi_add(pkmi_format_of(PKMI_F32), sum->digits, PKMI_DIGITS_IN(sum), &sum->specials, pkmi_from_f32(value) >> 32);
}
PKMI_INLINE void pkm_add_f64(pkm_sum_f64 *sum, double value) {
  pkmi_add(pkmi_format_of(PKMI_F64), sum->digits, PKMI_DIGITS_IN(sum), &sum->specials, pkmi_from_f64(value));
}

/* The exact sum, rounded once, to nearest even. Call it after the writers have finished: until then a carry may be on
 * its way. A zero is +0.0, and infinities of both signs give NaN. */
PKMI_INLINE float pkm_total_f32(const pkm_sum_f32 *sum) {
  return pkmi_to_f32(pkmi_total(pkmi_format_of(PKMI_F32), sum->digits, PKMI_DIGITS_IN(sum), sum->specials) << 32);
}
PKMI_INLINE double pkm_total_f64(const pkm_sum_f64 *sum) {
  return pkmi_to_f64(pkmi_total(pkmi_format_of(PKMI_F64), sum->digits, PKMI_DIGITS_IN(sum), sum->specials));
}

#endif
