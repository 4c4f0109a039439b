// The reference's arithmetic: schoolbook long integers, which share nothing with Packmin.
#ifndef BENCH_SUMS_EXACT_CUH
#define BENCH_SUMS_EXACT_CUH

#include <cfloat>

#include "bench/harness/device.cuh"

// A float type, and the long integers that hold its sums: they count units 2^32 times finer than its least denormal.
template <class Value>
struct Format {
  static constexpr bool IS_DOUBLE = sizeof(Value) == 8;
  static constexpr int PRECISION = IS_DOUBLE ? 53 : 24;
  static constexpr int LEAST_EXPONENT = IS_DOUBLE ? -1074 : -149;
  static constexpr int UNIT_EXPONENT = LEAST_EXPONENT - 32;
  static constexpr int LIMBS = IS_DOUBLE ? 69 : 12;
  static constexpr double LARGEST = IS_DOUBLE ? DBL_MAX : FLT_MAX;
  static constexpr double LEAST_NORMAL = IS_DOUBLE ? DBL_MIN : FLT_MIN;
};

// A finite value, as +-significand * 2^position units.
struct Term {
  u64 significand;
  int position;
  bool is_negative;
};

static __device__ Term term_of(float value) {
  unsigned bits = __float_as_uint(value);
  int exponent = (int)(bits >> 23 & 0xFF);
  return {(bits & 0x7FFFFFU) | (exponent ? 1U << 23 : 0), max(exponent, 1) + 31, bits >> 31 != 0};
}

static __device__ Term term_of(double value) {
  u64 bits = (u64)__double_as_longlong(value);
  int exponent = (int)(bits >> 52 & 0x7FF);
  return {(bits & ((1ULL << 52) - 1)) | (exponent ? 1ULL << 52 : 0), max(exponent, 1) + 31, bits >> 63 != 0};
}

// The sum of limb[k] * 2^(32 k). A limb has room for 2^31 terms before it must be carried.
template <int LIMBS>
struct Long {
  long long limb[LIMBS];

  __device__ void add(Term term) {
    int shift = term.position % 32;
    u64 upper = term.significand >> (32 - shift);
    unsigned pieces[] = {(unsigned)(term.significand << shift), (unsigned)upper, (unsigned)(upper >> 32)};
    for (int k = 0; k < 3; k++) limb[term.position / 32 + k] += term.is_negative ? -(long long)pieces[k] : pieces[k];
  }

  // Leaves each limb but the last in [0, 2^32).
  __device__ void carry() {
    for (int k = 0; k + 1 < LIMBS; k++) {
      limb[k + 1] += limb[k] >> 32;
      limb[k] &= 0xFFFFFFFF;
    }
  }

  // Leaves the absolute value, carried, as the functions below need it. Returns whether it was negative.
  __device__ bool remove_sign() {
    carry();
    if (limb[LIMBS - 1] >= 0) return false;
    for (long long &one : limb) one = -one;
    carry();
    return true;
  }

  // Rounds down, and returns whether there was a remainder.
  __device__ bool divide(unsigned divisor) {
    u64 remainder = 0;
    for (int k = LIMBS - 1; k >= 0; k--) {
      u64 part = remainder << 32 | (u64)limb[k];
      limb[k] = (long long)(part / divisor);
      remainder = part % divisor;
    }
    return remainder != 0;
  }

  __device__ unsigned bit(int at) const { return (unsigned)(limb[at / 32] >> at % 32) & 1; }

  // This many units of 2^unit_exponent, and a fraction of one more if `is_above`, as the nearest Value, ties to even.
  template <class Value>
  __device__ double rounded(int unit_exponent, bool is_above) const {
    int top_limb = LIMBS - 1;
    while (top_limb > 0 && limb[top_limb] == 0) top_limb--;
    int length = 32 * top_limb + 64 - __clzll(limb[top_limb]);
    int lowest = max(length - Format<Value>::PRECISION, Format<Value>::LEAST_EXPONENT - unit_exponent);
    u64 kept = 0;
    for (int at = length - 1; at >= lowest; at--) kept = 2 * kept + bit(at);
    int half = lowest - 1;
    is_above |= (limb[half / 32] & ((1LL << half % 32) - 1)) != 0;
    for (int k = 0; k < half / 32; k++) is_above |= limb[k] != 0;
    if (bit(half) && (is_above || kept % 2)) kept++;
    double size = ldexp((double)kept, lowest + unit_exponent);
    return size > Format<Value>::LARGEST ? (double)INFINITY : size;
  }
};

template <class Value>
using LongSum = Long<Format<Value>::LIMBS>;

// Of floats, in units that are the square of a sum's.
using LongSquares = Long<2 * Format<float>::LIMBS>;

static __device__ Term squared(Term term) { return {term.significand * term.significand, 2 * term.position, false}; }

// The sum over `divisor`, rounded once. A zero is +0.
template <class Value>
static __device__ double rounded_quotient(LongSum<Value> sum, unsigned divisor) {
  bool is_negative = sum.remove_sign();
  bool is_above = divisor > 1 && sum.divide(divisor);
  double size = sum.template rounded<Value>(Format<Value>::UNIT_EXPONENT, is_above);
  return is_negative && size > 0 ? -size : size;
}

// (count * squares - sum^2) / count^2, rounded once. The count is below 2^30.
static __device__ double rounded_variance(LongSum<float> sum, LongSquares squares, unsigned count) {
  sum.remove_sign();
  squares.carry();
  for (long long &one : squares.limb) one *= count;
  for (int i = 0; i < Format<float>::LIMBS; i++) {
    for (int j = 0; j < Format<float>::LIMBS; j++) {
      u64 product = (u64)sum.limb[i] * (u64)sum.limb[j];
      squares.limb[i + j] -= (long long)(product & 0xFFFFFFFF);
      squares.limb[i + j + 1] -= (long long)(product >> 32);
    }
  }
  squares.carry();
  bool is_above = squares.divide(count);
  is_above |= squares.divide(count);
  return squares.rounded<float>(2 * Format<float>::UNIT_EXPONENT, is_above);
}

#endif
