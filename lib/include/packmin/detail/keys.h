/* Keys: unsigned integers that sort as the values do, best first.
 *
 * Every value travels as its bits at the top of 64, so one body serves both sizes. Floats are classified on those
 * bits alone, which no floating-point mode (-ftz, -ffast-math) can change.
 */
#ifndef PACKMIN_KEYS_H
#define PACKMIN_KEYS_H

#include "target.h"

/* Operations. PKM_MIN and PKM_MAX may be joined with `| PKM_PROPAGATE_NAN`: NaN then beats every number. */
enum { PKM_MIN = 0, PKM_MAX = 1, PKM_FIRST = 2, PKM_LAST = 3, PKM_PROPAGATE_NAN = 4 };

/* How a value's bits are ordered. A time is a signed count whose lowest value, NaT, is treated as NaN is. */
typedef enum { PKMI_U32, PKMI_I32, PKMI_F32, PKMI_U64, PKMI_I64, PKMI_F64, PKMI_TIME } pkmi_kind;

#define PKMI_SIGN 0x8000000000000000ULL

/* An op without its flag. Ops are numbers to compare: only the flag is a bit. */
PKMI_INLINE int pkmi_plain_op(int op) { return op & ~PKM_PROPAGATE_NAN; }

/* True for the ops that order by row, and not by value. */
PKMI_INLINE int pkmi_by_row(int op) { return pkmi_plain_op(op) == PKM_FIRST || pkmi_plain_op(op) == PKM_LAST; }

/* True for the ops that want the highest of what they order by. */
PKMI_INLINE int pkmi_inverts(int op) { return pkmi_plain_op(op) == PKM_MAX || pkmi_plain_op(op) == PKM_LAST; }

PKMI_INLINE int pkmi_propagates(int op) { return (op & PKM_PROPAGATE_NAN) != 0 && !pkmi_by_row(op); }

PKMI_INLINE int pkmi_is_float(pkmi_kind kind) { return kind == PKMI_F32 || kind == PKMI_F64; }

/* Ones in the bits that a value of this kind occupies. */
PKMI_INLINE pkmi_u64 pkmi_field(pkmi_kind kind) { return kind < PKMI_U64 ? 0xFFFFFFFF00000000ULL : ~0ULL; }

PKMI_INLINE int pkmi_is_nan(pkmi_kind kind, pkmi_u64 bits) {
  if (kind == PKMI_F32) return ((pkmi_u32)(bits >> 32) & 0x7FFFFFFFU) > 0x7F800000U;
  if (kind == PKMI_F64) return (bits & ~PKMI_SIGN) > 0x7FF0000000000000ULL;
  return kind == PKMI_TIME && bits == PKMI_SIGN;
}

/* What an empty slot or a propagated NaN decodes to: the quiet NaN, NaT, or 0. */
PKMI_INLINE pkmi_u64 pkmi_missing(pkmi_kind kind) {
  if (kind == PKMI_F32) return 0x7FC0000000000000ULL;
  if (kind == PKMI_F64) return 0x7FF8000000000000ULL;
  return kind == PKMI_TIME ? PKMI_SIGN : 0;
}

/* A propagated NaT takes key 0, which under max is the latest time's. So there, times move up by one, into the
 * key that NaT has left. */
PKMI_INLINE pkmi_u64 pkmi_room_for_nat(pkmi_kind kind, int op) {
  return kind == PKMI_TIME && pkmi_propagates(op) && pkmi_inverts(op);
}

/* The key, under min or max, of a value that is not NaN. */
PKMI_INLINE pkmi_u64 pkmi_key(pkmi_kind kind, int op, pkmi_u64 bits) {
  pkmi_u64 flip = kind == PKMI_U32 || kind == PKMI_U64 ? 0 : PKMI_SIGN;
  pkmi_u64 invert = pkmi_inverts(op) ? ~0ULL : 0;
  pkmi_u64 key = bits ^ flip;
  /* Setting the sign bit flips it for a positive float, and gives -0.0 the key of +0.0. */
  if (pkmi_is_float(kind)) key = bits > PKMI_SIGN ? ~bits : bits | PKMI_SIGN;
  return ((key ^ invert) & pkmi_field(kind)) + pkmi_room_for_nat(kind, op);
}

/* The inverse of pkmi_key. Key 0 is a propagated NaN. */
PKMI_INLINE pkmi_u64 pkmi_unkey(pkmi_kind kind, int op, pkmi_u64 key) {
  if (key == 0 && (pkmi_is_float(kind) || (kind == PKMI_TIME && pkmi_propagates(op)))) return pkmi_missing(kind);
  key -= pkmi_room_for_nat(kind, op);
  if (pkmi_inverts(op)) key = ~key;
  if (pkmi_is_float(kind) && key < PKMI_SIGN) return ~key & pkmi_field(kind);
  return (kind == PKMI_U32 || kind == PKMI_U64 ? key : key ^ PKMI_SIGN) & pkmi_field(kind);
}

/* Under -ffinite-math-only a compiler may recognise a test for NaN even on the bits, and drop it. */
PKMI_INLINE pkmi_u64 pkmi_opaque(pkmi_u64 bits) {
#if !defined(__CUDA_ARCH__) && defined(__FINITE_MATH_ONLY__) && __FINITE_MATH_ONLY__
  __asm__("" : "+r"(bits));
#endif
  return bits;
}

PKMI_INLINE void pkmi_copy(void *to, const void *from, unsigned bytes) {
#ifdef __CUDACC_RTC__
  memcpy(to, from, bytes);
#else
  __builtin_memcpy(to, from, bytes);
#endif
}

PKMI_INLINE pkmi_u64 pkmi_from_u32(pkmi_u32 value) { return (pkmi_u64)value << 32; }

PKMI_INLINE pkmi_u32 pkmi_to_u32(pkmi_u64 bits) { return (pkmi_u32)(bits >> 32); }

PKMI_INLINE pkmi_u64 pkmi_from_f32(float value) {
  pkmi_u32 bits;
  pkmi_copy(&bits, &value, sizeof bits);
  return pkmi_opaque(pkmi_from_u32(bits));
}

PKMI_INLINE float pkmi_to_f32(pkmi_u64 bits) {
  pkmi_u32 top = pkmi_to_u32(bits);
  float value;
  pkmi_copy(&value, &top, sizeof value);
  return value;
}

PKMI_INLINE pkmi_u64 pkmi_from_f64(double value) {
  pkmi_u64 bits;
  pkmi_copy(&bits, &value, sizeof bits);
  return pkmi_opaque(bits);
}

PKMI_INLINE double pkmi_to_f64(pkmi_u64 bits) {
  double value;
  pkmi_copy(&value, &bits, sizeof value);
  return value;
}

#endif
