/* The arithmetic of exact sums. A sum is one long fixed-point integer, cut into digits 32 bits apart. Each digit is
 * held in a signed 64-bit word, so that it can take many additions before it carries.
 *
 * It uses integer instructions alone, so no compiler flag or rounding mode changes a result.
 */
#ifndef PACKMIN_DIGITS_H
#define PACKMIN_DIGITS_H

#include "keys.h"

/* A float format. Callers pass a constant, which folds away. */
typedef struct {
  int fraction_bits, exponent_bits;
  int unit; /* digit k counts units of 2^(unit + 32 k) */
} pkmi_format;

/* Both formats' digits lie on one grid. In a table that is aligned to 32 bytes, an f32 cell has every magnitude from
 * 2^-28 to 2^100 in one sector. */
PKMI_INLINE pkmi_format pkmi_format_of(pkmi_kind kind) {
  pkmi_format f32 = {23, 8, -179};
  pkmi_format f64 = {52, 11, -1075};
  return kind == PKMI_F32 ? f32 : f64;
}

PKMI_INLINE int pkmi_bias(pkmi_format format) { return (1 << (format.exponent_bits - 1)) - 1; }

/* A float's bits, here and below, are at the bottom of 64. */
PKMI_INLINE pkmi_u64 pkmi_infinity(pkmi_format format) {
  return ((1ULL << format.exponent_bits) - 1) << format.fraction_bits;
}

PKMI_INLINE pkmi_u64 pkmi_sign_bit(pkmi_format format) { return 1ULL << (format.fraction_bits + format.exponent_bits); }

PKMI_INLINE int pkmi_leading_zeros(pkmi_u64 nonzero) {
#ifdef __CUDA_ARCH__
  return __clzll((long long)nonzero);
#else
  return __builtin_clzll(nonzero);
#endif
}

/* A finite float's size is its significand * 2^position units. */
PKMI_INLINE pkmi_u64 pkmi_significand(pkmi_format format, pkmi_u64 bits) {
  pkmi_u64 hidden = 1ULL << format.fraction_bits;
  return (bits & (hidden - 1)) | (bits & pkmi_infinity(format) ? hidden : 0);
}

PKMI_INLINE unsigned pkmi_position(pkmi_format format, pkmi_u64 bits) {
  int exponent = (int)((bits & pkmi_infinity(format)) >> format.fraction_bits);
  return (unsigned)((exponent ? exponent : 1) - pkmi_bias(format) - format.fraction_bits - format.unit);
}

/* A finite float as amounts for two neighbouring digits, in two's complement. An f32 needs only the first. */
typedef struct {
  unsigned digit;
  pkmi_u64 low, high;
} pkmi_addend;

PKMI_INLINE pkmi_addend pkmi_split(pkmi_format format, pkmi_u64 bits) {
  pkmi_u64 significand = pkmi_significand(format, bits);
  unsigned position = pkmi_position(format, bits);
  pkmi_addend addend = {position / 32, significand << position % 32, 0};
  if (format.fraction_bits >= 32) {
    addend.low &= 0xFFFFFFFFU;
    addend.high = significand >> (32 - position % 32);
  }
  if (bits & pkmi_sign_bit(format)) {
    addend.low = 0 - addend.low;
    addend.high = 0 - addend.high;
  }
  return addend;
}

/* What a signed word lost when `amount` was added to it, in units of 2^64: 1, 0, or -1 in two's complement. */
PKMI_INLINE pkmi_u64 pkmi_overflow(pkmi_u64 before, pkmi_u64 amount) {
  pkmi_u64 after = before + amount;
  if (!((before ^ after) & (amount ^ after) & PKMI_SIGN)) return 0;
  return amount & PKMI_SIGN ? ~0ULL : 1;
}

/* One step of carrying, from the lowest digit up: returns the 32 bits that stay, of the word or of its negation. */
PKMI_INLINE pkmi_u32 pkmi_carry_digit(pkmi_u64 word, int negates, long long *carry) {
  long long low = (long long)(word & 0xFFFFFFFFU);
  long long high = (long long)word >> 32;
  long long sum = *carry + (negates ? -low : low);
  *carry = (sum >> 32) + (negates ? -high : high);
  return (pkmi_u32)sum;
}

/* The float nearest to significand * 2^(exponent - 63), ties to even. The significand's top bit is set, and its lowest
 * stands for any that were cut off below it. */
PKMI_INLINE pkmi_u64 pkmi_round(pkmi_format format, pkmi_u64 significand, int exponent) {
  if (exponent > pkmi_bias(format)) return pkmi_infinity(format);
  int above_least = exponent + pkmi_bias(format) - 1; /* negative for a denormal */
  int dropped = 63 - format.fraction_bits - (above_least < 0 ? above_least : 0);
  if (dropped > 64) return 0;
  pkmi_u64 kept = significand >> (dropped - 1) >> 1;
  pkmi_u64 rest = significand << (64 - dropped);
  kept += rest > PKMI_SIGN - (kept & 1);
  /* The hidden bit adds one to the exponent's field, and a carry out of the fraction one more, up to infinity. */
  return ((pkmi_u64)(above_least < 0 ? 0 : above_least) << format.fraction_bits) + kept;
}

/* The float nearest to the sum that `count` words hold. Zero is +0.0. */
PKMI_INLINE pkmi_u64 pkmi_round_digits(pkmi_format format, const pkmi_u64 *words, int count) {
  long long carry = 0;
  for (int k = 0; k < count; k++) pkmi_carry_digit(words[k], 0, &carry);
  int is_negative = carry < 0;

  /* The magnitude's digits pass through a window of three. It is kept whenever its top digit is not zero. */
  pkmi_u64 upper = 0;
  pkmi_u32 lower = 0;
  pkmi_u32 passed = 0;
  pkmi_u64 significand = 0;
  int exponent = 0;
  carry = 0;
  for (int k = 0; k <= count; k++) {
    pkmi_u32 digit = pkmi_carry_digit(k < count ? words[k] : 0, is_negative, &carry);
    passed |= lower;
    lower = (pkmi_u32)upper;
    upper = (pkmi_u64)digit << 32 | upper >> 32;
    if (digit == 0) continue;
    int zeros = pkmi_leading_zeros(upper);
    significand = upper << zeros | (pkmi_u64)lower << zeros >> 32 | ((passed | lower << zeros) != 0);
    exponent = format.unit + 32 * k + 31 - zeros;
  }
  pkmi_u64 size = significand ? pkmi_round(format, significand, exponent) : 0;
  return size && is_negative ? size | pkmi_sign_bit(format) : size;
}

#endif
