/* Reads and writes values of the six types under stress test. A value is passed as its bits, in the low end of 64. */
#ifndef LIB_STRESS_TYPES_H
#define LIB_STRESS_TYPES_H

#include <packmin/reduce.h>

static inline int is_float(pkm_type type) { return type == PKM_F32 || type == PKM_F64; }

static inline int is_signed(pkm_type type) { return type == PKM_I32 || type == PKM_I64; }

static inline unsigned value_bytes(pkm_type type) {
  return type == PKM_F64 || type == PKM_I64 || type == PKM_U64 ? 8 : 4;
}

static inline uint64_t sign_bit(pkm_type type) { return 1ULL << (8 * value_bytes(type) - 1); }

static inline unsigned fraction_bits(pkm_type type) { return type == PKM_F32 ? 23 : 52; }

/* A float's exponent field, when it is infinite or NaN. */
static inline unsigned top_exponent(pkm_type type) { return type == PKM_F32 ? 255 : 2047; }

static inline uint64_t infinity_bits(pkm_type type) { return (uint64_t)top_exponent(type) << fraction_bits(type); }

/* The size of the header's cell for a sum of floats. */
static inline size_t sum_bytes(pkm_type type) { return type == PKM_F32 ? sizeof(pkm_sum_f32) : sizeof(pkm_sum_f64); }

static inline uint64_t value_at(pkm_type type, const void *values, uint64_t i) {
  return value_bytes(type) == 8 ? ((const uint64_t *)values)[i] : ((const uint32_t *)values)[i];
}

static inline void set_value(pkm_type type, void *values, uint64_t i, uint64_t bits) {
  if (value_bytes(type) == 8) {
    ((uint64_t *)values)[i] = bits;
  } else {
    ((uint32_t *)values)[i] = (uint32_t)bits;
  }
}

typedef union {
  uint64_t bits;
  float f32;
  double f64;
} any_value;

static inline double as_double(pkm_type type, uint64_t bits) {
  any_value value = {bits};
  return type == PKM_F32 ? value.f32 : value.f64;
}

static inline int64_t as_signed(pkm_type type, uint64_t bits) {
  return type == PKM_I32 ? (int32_t)bits : (int64_t)bits;
}

#endif
