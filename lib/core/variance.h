/* A cell's variance, from its count n, its sum S and its sum of squares Q: (n Q - S^2) / (n (n - ddof)). Any number of
 * leading digits may cancel, so the numerator is worked out in full, in unsigned digits of 32 bits. */
#ifndef LIB_CORE_VARIANCE_H
#define LIB_CORE_VARIANCE_H

#include "lib/core/leading.h"

/* The widest window's digits, and one for what its top word holds above 32 bits. A square has twice as many, and n Q
 * one more. Both arrays together stay below the 1 KiB of stack that CUDA sets aside for each thread in any case. */
enum {
  PKMI_MOST_SUM_DIGITS = PKMI_DIGITS_IN((pkm_sum_f64 *)0) + 1,
  PKMI_MOST_NUMERATOR_DIGITS = 2 * PKMI_MOST_SUM_DIGITS + 1
};

/* Writes the digits of the size of a sum, and returns how many there are, up to the last that is not zero. */
PKMI_INLINE int pkmi_size_digits(pkmi_digits sum, pkmi_u32 *size) {
  long long carry = 0;
  for (unsigned i = 0; i < sum.window.count; i++) pkmi_carry_digit(pkmi_word_at(sum, i), 0, &carry);
  int is_negative = carry < 0;
  int length = 0;
  carry = 0;
  for (unsigned i = 0; i <= sum.window.count; i++) {
    pkmi_u32 digit = pkmi_carry_digit(i < sum.window.count ? pkmi_word_at(sum, i) : 0, is_negative, &carry);
    size[i] = digit;
    if (digit) length = (int)i + 1;
  }
  return length;
}

/* The sum of size[i] * size[k - i] over every i. */
PKMI_INLINE __uint128_t pkmi_square_column(const pkmi_u32 *size, int length, int k) {
  __uint128_t column = 0;
  int low = k < length ? 0 : k - length + 1;
  int high = k - low;
  for (; low < high; low++, high--) column += (__uint128_t)((pkmi_u64)size[low] * size[high]);
  return 2 * column + (low == high ? (__uint128_t)size[low] * size[low] : 0);
}

/* The leading bits of digits / divisor, for `length` digits whose top one is not zero. */
PKMI_INLINE pkmi_leading pkmi_leading_quotient(const pkmi_u32 *digits, int length, pkmi_u64 divisor, int scale) {
  __uint128_t head = 0;
  pkmi_u64 remainder = 0;
  pkmi_u32 next = 0;
  while (!(head >> 96)) {
    head = head << 32 | next;
    next = --length >= 0 ? digits[length] : 0;
    if (divisor == 1) continue;
    __uint128_t dividend = (__uint128_t)remainder << 32 | next;
    next = (pkmi_u32)(dividend / divisor);
    remainder = (pkmi_u64)dividend - next * divisor;
  }
  for (int i = 0; i < length; i++) remainder |= digits[i];
  return pkmi_normalize(head, next, remainder != 0, scale + 32 * (length + 1));
}

/* Not inlined, so that the other results do without its registers and its stack. */
#ifdef __CUDACC__
#define PKMI_OUT_OF_LINE static __host__ __device__ __noinline__ __attribute__((unused))
#else
#define PKMI_OUT_OF_LINE static __attribute__((noinline, unused))
#endif

/* The count is above ddof. The result is marked negative, with no size, if no rows have these sums. */
PKMI_OUT_OF_LINE pkmi_leading pkmi_variance(pkmi_digits sum, pkmi_digits squares, int unit, pkmi_u64 count,
                                            unsigned ddof) {
  pkmi_u32 size[PKMI_MOST_SUM_DIGITS];
  pkmi_u32 numerator[PKMI_MOST_NUMERATOR_DIGITS];
#ifndef __CUDA_ARCH__ /* where they were trimmed only together with other cells' */
  sum = pkmi_trim(sum, 1);
  squares = pkmi_trim(squares, 1);
#endif
  int size_length = pkmi_size_digits(sum, size);
  pkmi_leading none = {0, 0, size_length > 0};
  if (!squares.window.count) return none;

  int size_first = size_length ? 2 * (int)sum.window.first : (int)squares.window.first;
  int first = (int)pkmi_smaller((unsigned)size_first, squares.window.first);
  int end = (int)pkmi_larger((unsigned)(size_first + 2 * size_length), squares.window.first + squares.window.count + 3);
  int length = 0;
  long long carry = 0;
  __int128_t column = 0;
  for (int k = first; k < end; k++) {
    unsigned i = (unsigned)k - squares.window.first;
    pkmi_u32 square = pkmi_carry_digit(i < squares.window.count ? pkmi_word_at(squares, i) : 0, 0, &carry);
    column += (__int128_t)((__uint128_t)square * count - pkmi_square_column(size, size_length, k - size_first));
    numerator[k - first] = (pkmi_u32)column;
    if ((pkmi_u32)column) length = k - first + 1;
    column >>= 32;
  }
  none.is_negative = carry < 0 || column < 0;
  if (none.is_negative || !length) return none;

  /* One division does, unless its divisor would pass 64 bits. */
  int is_huge = count >> 32 != 0;
  pkmi_leading part = pkmi_leading_quotient(numerator, length, is_huge ? count : 1, 2 * unit + 32 * first);
  return pkmi_divide(part, (count - ddof) * (is_huge ? 1 : count), 0);
}

#endif
