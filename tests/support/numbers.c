#include "tests/support/numbers.h"

#include <math.h>
#include <string.h>

/* A float has `digits` bits after the point; an integer has none. */
static const struct {
  int bits, digits, is_signed;
} formats[] = {
    [PKM_F16] = {16, 10, 1},   [PKM_BF16] = {16, 7, 1}, [PKM_F32] = {32, 23, 1}, [PKM_F64] = {64, 52, 1},
    [PKM_I8] = {8, 0, 1},      [PKM_I16] = {16, 0, 1},  [PKM_I32] = {32, 0, 1},  [PKM_I64] = {64, 0, 1},
    [PKM_U8] = {8, 0, 0},      [PKM_U16] = {16, 0, 0},  [PKM_U32] = {32, 0, 0},  [PKM_U64] = {64, 0, 0},
    [PKM_TIME64] = {64, 0, 1},
};

size_t size_of(pkm_type type) { return (size_t)formats[type].bits / 8; }

int is_float(pkm_type type) { return formats[type].digits > 0; }

int has_nan(pkm_type type) { return is_float(type) || type == PKM_TIME64; }

static uint64_t sign_of(pkm_type type) { return 1ULL << (formats[type].bits - 1); }

static int bias_of(pkm_type type) { return (int)(sign_of(type) >> (formats[type].digits + 1)) - 1; }

int precision_of(pkm_type type) { return is_float(type) ? formats[type].digits + 1 : 64; }

int least_exponent_of(pkm_type type) { return is_float(type) ? 1 - bias_of(type) - formats[type].digits : 0; }

long double highest_of(pkm_type type) {
  if (is_float(type)) return ldexpl(2 - ldexpl(1, -formats[type].digits), bias_of(type));
  return (long double)sign_of(type) * (formats[type].is_signed ? 1 : 2) - 1;
}

long double lowest_of(pkm_type type) {
  if (has_nan(type)) return -highest_of(type);
  return formats[type].is_signed ? -highest_of(type) - 1 : 0;
}

uint64_t bits_at(pkm_type type, const void *data, uint64_t i) {
  uint64_t bits = 0;
  if (type != PKM_NO_TYPE) memcpy(&bits, (const char *)data + i * size_of(type), size_of(type));
  return bits;
}

void put_bits(pkm_type type, void *data, uint64_t i, uint64_t bits) {
  if (type != PKM_NO_TYPE) memcpy((char *)data + i * size_of(type), &bits, size_of(type));
}

long double number_at(pkm_type type, const void *data, uint64_t i) {
  if (type == PKM_NO_TYPE) return 0;
  uint64_t bits = bits_at(type, data, i);
  uint64_t sign = sign_of(type);
  int negative = formats[type].is_signed && (bits & sign);
  if (type == PKM_TIME64 && bits == sign) return NAN;
  if (!is_float(type)) return (long double)bits - (negative ? 2 * (long double)sign : 0);

  int digits = formats[type].digits;
  uint64_t one = 1ULL << digits;
  int exponent = (int)((bits & ~sign) >> digits);
  long double size =
      ldexpl((long double)(bits % one + (exponent ? one : 0)), (exponent ? exponent : 1) - bias_of(type) - digits);
  if (exponent == 2 * bias_of(type) + 1) size = bits % one ? NAN : INFINITY;
  return negative ? -size : size;
}

static uint64_t float_bits(pkm_type type, long double number) {
  int digits = formats[type].digits;
  uint64_t infinity = (uint64_t)(2 * bias_of(type) + 1) << digits;
  uint64_t sign = signbit(number) ? sign_of(type) : 0;
  long double size = fabsl(number);
  if (isnan(number)) return infinity | 1ULL << (digits - 1);
  if (size > highest_of(type)) return sign | infinity;
  int exponent = size < ldexpl(1, 1 - bias_of(type)) ? 1 - bias_of(type) : ilogbl(size);
  return sign | (((uint64_t)(exponent + bias_of(type) - 1) << digits) + (uint64_t)ldexpl(size, digits - exponent));
}

int put_number(pkm_type type, void *data, uint64_t i, long double number) {
  if (type == PKM_NO_TYPE) return 0;
  if (is_float(type)) {
    put_bits(type, data, i, float_bits(type, number));
  } else if (isnan(number)) {
    put_bits(type, data, i, type == PKM_TIME64 ? sign_of(type) : 0);
  } else {
    long double held = fminl(fmaxl(number, lowest_of(type)), highest_of(type));
    put_bits(type, data, i, held < 0 ? (uint64_t)(int64_t)held : (uint64_t)held);
  }
  long double stored = number_at(type, data, i);
  return stored == number || (isnan(stored) && isnan(number));
}
