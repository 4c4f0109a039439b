/* Reads an element of any pkm_type as a value, an index or a coordinate. A `raw` element is its bits as stored,
 * zero-extended. */
#ifndef LIB_CORE_COLUMNS_H
#define LIB_CORE_COLUMNS_H

#include "lib/core/types.h"

/* Columns hold floats too, and are read and written as bits. */
typedef uint16_t __attribute__((may_alias)) pkmi_bits_16;
typedef uint32_t __attribute__((may_alias)) pkmi_bits_32;
typedef pkmi_u64 __attribute__((may_alias)) pkmi_bits_64;

PKMI_INLINE pkmi_u64 pkmi_read(unsigned bytes, const void *data, pkmi_u64 i) {
  switch (bytes) {
    case 0: return 0;
    case 1: return ((const uint8_t *)data)[i];
    case 2: return ((const pkmi_bits_16 *)data)[i];
    case 4: return ((const pkmi_bits_32 *)data)[i];
    default: return ((const pkmi_bits_64 *)data)[i];
  }
}

PKMI_INLINE void pkmi_write(unsigned bytes, void *data, pkmi_u64 i, pkmi_u64 raw) {
  switch (bytes) {
    case 1: ((uint8_t *)data)[i] = (uint8_t)raw; break;
    case 2: ((pkmi_bits_16 *)data)[i] = (uint16_t)raw; break;
    case 4: ((pkmi_bits_32 *)data)[i] = (uint32_t)raw; break;
    default: ((pkmi_bits_64 *)data)[i] = raw; break;
  }
}

PKMI_INLINE pkmi_u64 pkmi_raw_at(pkm_column column, pkmi_u64 i) {
  return pkmi_read(pkmi_type_bytes(column.type), column.data, i);
}

/* An integer of any type, sign-extended if it is signed. */
PKMI_INLINE pkmi_u64 pkmi_integer(pkm_type type, pkmi_u64 raw) {
  if (pkmi_type_kind(type) != PKMI_I32) return raw;
  unsigned bytes = pkmi_type_bytes(type);
  return (pkmi_u64)(bytes == 4 ? (int32_t)raw : bytes == 2 ? (int16_t)raw : (int8_t)raw);
}

/* A denormal f16 is a normal f32, so these products are exact in any floating-point mode. */
PKMI_INLINE pkmi_u32 pkmi_f16_to_f32(pkmi_u32 half) {
  pkmi_u32 sign = (half & 0x8000U) << 16;
  pkmi_u32 size = half & 0x7FFFU;
  if (size < 0x400U) return sign | pkmi_to_u32(pkmi_from_f32((float)size * 0x1p-24F));
  return sign | ((size << 13) + (size >= 0x7C00U ? 0x70000000U : 0x38000000U));
}

PKMI_INLINE pkmi_u32 pkmi_f32_to_f16(pkmi_u32 single) {
  pkmi_u32 sign = (single >> 16) & 0x8000U;
  pkmi_u32 size = single & 0x7FFFFFFFU;
  if (size < 0x38800000U) return sign | (pkmi_u32)(pkmi_to_f32(pkmi_from_u32(size)) * 0x1p24F);
  return sign | ((size - (size >= 0x7F800000U ? 0x70000000U : 0x38000000U)) >> 13);
}

/* A value's bits as the header takes them: widened exactly to its kind, at the top of 64. */
PKMI_INLINE pkmi_u64 pkmi_value_bits(pkm_type type, pkmi_u64 raw) {
  if (type == PKM_F16) return pkmi_from_u32(pkmi_f16_to_f32((pkmi_u32)raw));
  if (type == PKM_BF16) return raw << 48;
  return pkmi_type_bytes(type) == 8 ? raw : pkmi_integer(type, raw) << 32;
}

/* The inverse of pkmi_value_bits. */
PKMI_INLINE pkmi_u64 pkmi_value_raw(pkm_type type, pkmi_u64 bits) {
  if (type == PKM_F16) return pkmi_f32_to_f16(pkmi_to_u32(bits));
  if (type == PKM_BF16) return bits >> 48;
  return pkmi_type_bytes(type) == 8 ? bits : bits >> 32;
}

PKMI_INLINE double pkmi_coordinate(pkm_type type, pkmi_u64 raw) {
  pkmi_u64 bits = pkmi_value_bits(type, raw);
  switch (pkmi_type_kind(type)) {
    case PKMI_F32: return (double)pkmi_to_f32(bits);
    case PKMI_F64: return pkmi_to_f64(bits);
    case PKMI_U32: return (double)pkmi_to_u32(bits);
    case PKMI_I32: return (double)(int)pkmi_to_u32(bits);
    case PKMI_U64: return (double)bits;
    default: return pkmi_is_nan(pkmi_type_kind(type), bits) ? pkmi_to_f64(~0ULL) : (double)(long long)bits;
  }
}

#endif
