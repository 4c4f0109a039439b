/* The leading bits of an exact number, and the steps from them to a result: division, a square root, and rounding. No
 * result depends on the floating-point mode. */
#ifndef LIB_CORE_LEADING_H
#define LIB_CORE_LEADING_H

#include <math.h>

#include "lib/core/planes.h"

/* bits * 2^(exponent - 127), perhaps negated. Unless the number is zero, the top bit is set. The lowest is a sticky
 * bit: it is also set if any were cut off. */
typedef struct {
  __uint128_t bits;
  int exponent;
  int is_negative;
} pkmi_leading;

/* (head + next / 2^32) * 2^scale, and a little more if `is_cut`. Only a head of 2^93 or more may have either after it,
 * so that 126 bits or more are exact. */
PKMI_INLINE pkmi_leading pkmi_normalize(__uint128_t head, pkmi_u32 next, int is_cut, int scale) {
  pkmi_u64 high = (pkmi_u64)(head >> 64);
  pkmi_u64 upper = high ? high : (pkmi_u64)head;
  pkmi_u64 lower = high ? (pkmi_u64)head : 0;
  pkmi_u64 tail = (pkmi_u64)next << 32 | (is_cut != 0);
  int zeros = pkmi_leading_zeros(upper | 1);
  upper = upper << zeros | lower >> 1 >> (63 - zeros);
  lower = lower << zeros | tail >> 1 >> (63 - zeros) | (tail << zeros != 0);
  pkmi_leading number = {(__uint128_t)upper << 64 | lower, scale + (high ? 127 : 63) - zeros, 0};
  return number;
}

PKMI_INLINE pkmi_u64 pkmi_word_at(pkmi_digits digits, unsigned i) { return digits.words[i * digits.pitch]; }

/* Drops from both ends the digits that are zero in all of `cells` neighbouring cells. No load here waits for another,
 * and later ones find the cache warm. */
PKMI_INLINE pkmi_digits pkmi_trim(pkmi_digits digits, pkmi_u64 cells) {
  unsigned first = 0;
  unsigned end = 0;
  for (unsigned i = 0; i < digits.window.count; i++) {
    pkmi_u64 any = 0;
    for (pkmi_u64 cell = 0; cell < cells; cell++) any |= digits.words[i * digits.pitch + cell];
    first = end ? first : i;
    end = any ? i + 1 : end;
  }
  pkmi_digits used = {digits.words + first * digits.pitch, digits.pitch, {digits.window.first + first, 0}};
  used.window.count = end ? end - first : 0;
  return used;
}

/* Whether a head can take another word below it. If not, nothing below can change its sign. */
PKMI_INLINE int pkmi_head_has_room(__int128_t head) { return (pkmi_u64)(head >> 94) + 1 < 2; }

PKMI_INLINE __int128_t pkmi_extend_head(__int128_t head, pkmi_u64 word) {
  return (__int128_t)((__uint128_t)head << 32) + (long long)word;
}

/* Takes words, of any value, from the top down until it has bits enough, and then carries the rest up to them. */
PKMI_INLINE pkmi_leading pkmi_leading_of(pkmi_digits digits, int unit) {
  __int128_t head = 0;
  unsigned rest = digits.window.count;
  while (rest && pkmi_head_has_room(head)) head = pkmi_extend_head(head, pkmi_word_at(digits, --rest));
  __int128_t sign = head >> 127; /* a CPU would often mispredict a branch on it */
  int is_negative = (int)sign & 1;
  long long carry = 0;
  pkmi_u32 next = 0;
  pkmi_u32 cut = 0;
  for (unsigned i = 0; i < rest; i++) {
    cut |= next;
    next = pkmi_carry_digit(pkmi_word_at(digits, i), is_negative, &carry);
  }
  pkmi_leading number = pkmi_normalize((__uint128_t)((head ^ sign) - sign + carry), next, cut != 0,
                                       unit + 32 * (int)(digits.window.first + rest));
  number.is_negative = is_negative;
  return number;
}

/* One digit of a long division. The divisor's top bit is set, so the guess is at most 2 too high. A GPU's own division
 * of 128 bits would take one bit at a time. */
PKMI_INLINE pkmi_u32 pkmi_divide_digit(pkmi_u64 *remainder, pkmi_u32 next, pkmi_u64 divisor) {
  /* NOLINTNEXTLINE(clang-analyzer-core.DivideZero): it cannot see that the top bit is set */
  pkmi_u32 digit = (pkmi_u32)pkmi_smaller(*remainder / (divisor >> 32), 0xFFFFFFFFU);
  __int128_t left = (__int128_t)(((__uint128_t)*remainder << 32 | next) - (__uint128_t)digit * divisor);
  /* nvcc 13.0 crashes on the plainer loop, which runs while left < 0. */
  for (int tries = 0; tries < 2; tries++) {
    digit -= left < 0;
    left += left < 0 ? divisor : 0;
  }
  *remainder = (pkmi_u64)left;
  return digit;
}

/* The quotient's first 64 bits, or only 32 if `is_short`, and a sticky bit. */
PKMI_INLINE pkmi_leading pkmi_divide(pkmi_leading number, pkmi_u64 divisor, int is_short) {
  int zeros = pkmi_leading_zeros(divisor);
  divisor <<= zeros;
  int halves = (pkmi_u64)(number.bits >> 64) >= divisor;
  number.bits = number.bits >> halves | (number.bits & 1);
  pkmi_u64 remainder = (pkmi_u64)(number.bits >> 64);
  pkmi_u32 last = (pkmi_u32)number.bits;
  pkmi_u64 quotient = (pkmi_u64)pkmi_divide_digit(&remainder, (pkmi_u32)(number.bits >> 32), divisor) << 32;
  if (!is_short) quotient |= pkmi_divide_digit(&remainder, last, divisor);
  number.bits = (__uint128_t)quotient << 64 | (remainder || (is_short && last));
  number.exponent += halves + zeros - 64;
  return number;
}

/* The nearest float, ties to even. Zero is +0.0. */
PKMI_INLINE pkmi_u64 pkmi_nearest_float(pkmi_format format, pkmi_leading number) {
  pkmi_u64 upper = (pkmi_u64)(number.bits >> 64);
  pkmi_u64 size = upper ? pkmi_round(format, upper | ((pkmi_u64)number.bits != 0), number.exponent) : 0;
  return size | ((size != 0) & (number.is_negative != 0)) * pkmi_sign_bit(format);
}

/* The size of the nearest integer, ties to even; or 2^64, if it is no less. */
PKMI_INLINE __uint128_t pkmi_nearest_size(pkmi_leading number) {
  const __uint128_t half = (__uint128_t)1 << 127;
  if (!number.bits || number.exponent < -1) return 0;
  if (number.exponent > 63) return (__uint128_t)1 << 64;
  __uint128_t whole = number.bits >> 64 >> (63 - number.exponent);
  __uint128_t rest = number.bits << (number.exponent + 1);
  return whole + (rest > half || (rest == half && (whole & 1)));
}

/* Rounds to 53 bits, takes the square root, and rounds that to 53 bits, all with no limit on the exponent. The hardware
 * only makes a guess, which integers correct. */
PKMI_INLINE pkmi_leading pkmi_square_root(pkmi_leading number) {
  if (!number.bits) return number;
  int half_exponent = number.exponent >> 1;
  number.exponent &= 1;
  double from_1_to_4 = pkmi_to_f64(pkmi_nearest_float(pkmi_format_of(PKMI_F64), number));
  __uint128_t square = (__uint128_t)(pkmi_u64)(long long)(from_1_to_4 * 0x1p52) << 52;
  pkmi_u64 root = (pkmi_u64)(long long)(sqrt(from_1_to_4) * 0x1p52);
  while ((__uint128_t)root * (root + 1) < square) root++;
  while ((__uint128_t)root * (root - 1) >= square) root--;
  return pkmi_normalize(root, 0, 0, half_exponent - 52);
}

#endif
