/* The element types, listed once. Everything that depends on a type's size or order is derived from the list. */
#ifndef LIB_CORE_TYPES_H
#define LIB_CORE_TYPES_H

#include <packmin/reduce.h>

/* X(type, bytes, the kind that it widens to exactly, ...). Some kernels test in this order, so the commonest lead. */
#define PKMI_TYPES(X, ...)              \
  X(PKM_F32, 4, PKMI_F32, __VA_ARGS__)  \
  X(PKM_F64, 8, PKMI_F64, __VA_ARGS__)  \
  X(PKM_BF16, 2, PKMI_F32, __VA_ARGS__) \
  X(PKM_F16, 2, PKMI_F32, __VA_ARGS__)  \
  X(PKM_I64, 8, PKMI_I64, __VA_ARGS__)  \
  X(PKM_I32, 4, PKMI_I32, __VA_ARGS__)  \
  X(PKM_U8, 1, PKMI_U32, __VA_ARGS__)   \
  X(PKM_U64, 8, PKMI_U64, __VA_ARGS__)  \
  X(PKM_U32, 4, PKMI_U32, __VA_ARGS__)  \
  X(PKM_I16, 2, PKMI_I32, __VA_ARGS__)  \
  X(PKM_U16, 2, PKMI_U32, __VA_ARGS__)  \
  X(PKM_I8, 1, PKMI_I32, __VA_ARGS__)   \
  X(PKM_TIME64, 8, PKMI_TIME, __VA_ARGS__)

/* Sizes and kinds are looked up in a constant with 4 bits for each type, which takes a kernel two instructions. */
#define PKMI_OR_BYTES(listed, bytes, kind, ...) | (pkmi_u64)(bytes) << 4 * (listed)
#define PKMI_OR_KIND(listed, bytes, kind, ...) | (pkmi_u64)(kind) << 4 * (listed)
#define PKMI_NIBBLE(entry, type) ((0 PKMI_TYPES(entry, )) >> 4 * ((type) & 15) & 15)
#define PKMI_CALL_IF(listed, bytes, kind, function, ...) \
  case listed: function(listed, __VA_ARGS__); break;

PKMI_INLINE unsigned pkmi_type_bytes(pkm_type type) { return (unsigned)PKMI_NIBBLE(PKMI_OR_BYTES, type); }

/* PKM_NO_TYPE has no bytes, and the kind PKMI_U32. */
PKMI_INLINE pkmi_kind pkmi_type_kind(pkm_type type) { return (pkmi_kind)PKMI_NIBBLE(PKMI_OR_KIND, type); }

/* False for PKM_NO_TYPE too. */
PKMI_INLINE int pkmi_is_type(pkm_type type) { return (unsigned)type < 16 && pkmi_type_bytes(type); }

PKMI_INLINE int pkmi_type_is_signed(pkm_type type) {
  return pkmi_type_kind(type) == PKMI_I32 || pkmi_type_kind(type) == PKMI_I64;
}

/* True for the types that have a NaN or a NaT. The others are the integers. */
PKMI_INLINE int pkmi_type_has_nan(pkm_type type) { return pkmi_missing(pkmi_type_kind(type)) != 0; }

/* Calls an inline function with `type` as a constant first argument, so that its loop is compiled for each type. */
#define PKMI_WITH_TYPE(type, function, ...)         \
  switch (type) {                                   \
    PKMI_TYPES(PKMI_CALL_IF, function, __VA_ARGS__) \
    default: __builtin_unreachable();               \
  }

#endif
