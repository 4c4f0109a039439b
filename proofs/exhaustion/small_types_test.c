/* Every value of 8 or 16 bits becomes the 32-bit value that equals it, and comes back. What is proved of the 32-bit
 * encodings therefore holds for these. */
#include <math.h>

#include "lib/core/columns.h"
#include "tests/support/shim.h"

static double float_from_fields(unsigned raw, int fraction_bits) {
  int top_exponent = 0x7FFF >> fraction_bits;
  int exponent = (int)(raw & 0x7FFF) >> fraction_bits;
  unsigned one = 1U << fraction_bits;
  unsigned fraction = raw % one;
  double size = ldexp(exponent ? one + fraction : 2 * fraction, exponent - top_exponent / 2 - fraction_bits);
  if (exponent == top_exponent) size = fraction ? NAN : INFINITY;
  return raw & 0x8000 ? -size : size;
}

static double meaning(pkm_type type, unsigned raw) {
  switch (type) {
    case PKM_F16: return float_from_fields(raw, 10);
    case PKM_BF16: return float_from_fields(raw, 7);
    case PKM_I8: return raw < 0x80 ? raw : raw - 256.0;
    case PKM_I16: return raw < 0x8000 ? raw : raw - 65536.0;
    default: return raw;
  }
}

static double widened_meaning(pkmi_kind kind, pkmi_u64 bits) {
  switch (kind) {
    case PKMI_F32: return pkmi_to_f32(bits);
    case PKMI_I32: return (int32_t)(bits >> 32);
    case PKMI_U32: return (uint32_t)(bits >> 32);
    default: return NAN;
  }
}

static void check_each(pkm_type type, unsigned count) {
  for (unsigned raw = 0; raw < count && !test_has_failed(); raw++) {
    pkmi_u64 bits = pkmi_value_bits(type, raw);
    double expected = meaning(type, raw);
    double actual = widened_meaning(pkmi_type_kind(type), bits);
    int exact = (uint32_t)bits == 0 && (isnan(expected) ? isnan(actual) : actual == expected);
    /* Decoding stores only as many bits as the type has. */
    int comes_back = pkmi_value_raw(type, bits) % count == raw;
    note("type %d, bits %#x", type, raw);
    CHECK(exact);
    CHECK(comes_back);
  }
}

TEST(SmallTypes, EveryFloatWidensExactlyAndComesBack) {
  check_each(PKM_F16, 1 << 16);
  check_each(PKM_BF16, 1 << 16);
}

TEST(SmallTypes, EveryIntegerWidensExactlyAndComesBack) {
  check_each(PKM_I8, 1 << 8);
  check_each(PKM_U8, 1 << 8);
  check_each(PKM_I16, 1 << 16);
  check_each(PKM_U16, 1 << 16);
}
