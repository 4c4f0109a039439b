/* Words: a key and a row in one unsigned integer, so that the smaller word is the better row.
 *
 *   op        narrow, high bits first     wide
 *   min, max  key:32, row:32              key:64, row:63, 1
 *   first     row:32, value:32            row:63, value:64, 1
 *   last      ~(row + 1):32, value:32     ~(row + 1):63, value:64, 1
 *
 * A 32-bit key or value fills the top of its wide field. Empty is all ones, which no real word equals.
 */
#ifndef PACKMIN_WORDS_H
#define PACKMIN_WORDS_H

#include "keys.h"

/* A narrow word: a 32-bit value, and a row below 2^32 - 1. With float min and max the row may be any payload. */
typedef pkmi_u64 pkm_word;

/* A wide word: any value, and a row below 2^63 - 1, as one little-endian 128-bit integer. */
typedef struct pkm_wide {
  PKMI_ALIGN_16 pkmi_u64 lo;
  pkmi_u64 hi;
} pkm_wide;

/* Internal code is written once for both widths. It takes a `mode` of these flags, and holds every word as a
 * pkm_wide: a narrow one is the upper half, above a constant that the compiler folds away. */
enum {
  PKMI_NARROW = 0,
  PKMI_WIDE = 1,
  PKMI_CAS_LOOP = 2,  /* never the native min */
  PKMI_NEAR_LOOK = 4, /* look at block scope, through L1: other blocks' writes may be seen late */
};

PKMI_INLINE pkm_wide pkmi_halves(pkmi_u64 hi, pkmi_u64 lo) {
  pkm_wide word;
  word.lo = lo;
  word.hi = hi;
  return word;
}

PKMI_INLINE pkm_wide pkmi_lift(pkm_word word) { return pkmi_halves(word, ~0ULL); }

/* The empty words, as expressions. */
#define PKM_EMPTY (~0ULL)
#define PKM_WIDE_EMPTY (pkmi_lift(PKM_EMPTY))

PKMI_INLINE int pkmi_equal(pkm_wide a, pkm_wide b) { return a.hi == b.hi && a.lo == b.lo; }

/* True if `a` is the better word. Narrow words are compared with `<`. */
PKMI_INLINE int pkm_wide_less(pkm_wide a, pkm_wide b) { return a.hi < b.hi || (a.hi == b.hi && a.lo < b.lo); }

/* True for a slot that holds no row, and for the word of a skipped NaN. */
PKMI_INLINE int pkm_is_empty(pkm_word word) { return word == PKM_EMPTY; }
PKMI_INLINE int pkm_wide_is_empty(pkm_wide word) { return pkmi_equal(word, PKM_WIDE_EMPTY); }

/* Lays out a row and its payload: the key for min and max, the value's bits for first and last. */
PKMI_INLINE pkm_wide pkmi_join(int mode, int op, pkmi_u64 payload, pkmi_u64 row) {
  pkmi_u64 row_key = pkmi_inverts(op) ? ~(row + 1) : row;
  if (!(mode & PKMI_WIDE)) {
    return pkmi_lift(pkmi_by_row(op) ? row_key << 32 | payload >> 32 : (payload >> 32) << 32 | (pkmi_u32)row);
  }
  return pkmi_by_row(op) ? pkmi_halves(row_key << 1 | payload >> 63, payload << 1 | 1)
                         : pkmi_halves(payload, row << 1 | 1);
}

PKMI_INLINE pkmi_u64 pkmi_payload(int mode, int op, pkm_wide word) {
  if (!(mode & PKMI_WIDE)) return (pkmi_by_row(op) ? word.hi : word.hi >> 32) << 32;
  return pkmi_by_row(op) ? word.hi << 63 | word.lo >> 1 : word.hi;
}

PKMI_INLINE long long pkmi_row(int mode, int op, pkm_wide word) {
  if (pkm_wide_is_empty(word)) return -1;
  if (!pkmi_by_row(op)) return (long long)(mode & PKMI_WIDE ? word.lo >> 1 : word.hi & 0xFFFFFFFFU);
  int below = mode & PKMI_WIDE ? 1 : 32;
  return pkmi_inverts(op) ? (long long)(~word.hi >> below) - 1 : (long long)(word.hi >> below);
}

PKMI_INLINE pkm_wide pkmi_pack_number(int mode, pkmi_kind kind, int op, pkmi_u64 bits, pkmi_u64 row) {
  return pkmi_join(mode, op, pkmi_by_row(op) ? bits : pkmi_key(kind, op, bits), row);
}

PKMI_INLINE pkm_wide pkmi_pack_nan(int mode, int op, pkmi_u64 row) {
  return pkmi_propagates(op) ? pkmi_join(mode, op, 0, row) : PKM_WIDE_EMPTY;
}

PKMI_INLINE pkm_wide pkmi_pack(int mode, pkmi_kind kind, int op, pkmi_u64 bits, pkmi_u64 row) {
  pkm_wide word = pkmi_pack_number(mode, kind, op, bits, row);
  return pkmi_is_nan(kind, bits) ? pkmi_pack_nan(mode, op, row) : word;
}

PKMI_INLINE pkmi_u64 pkmi_value(int mode, pkmi_kind kind, int op, pkm_wide word) {
  if (pkm_wide_is_empty(word)) return pkmi_missing(kind);
  pkmi_u64 payload = pkmi_payload(mode, op, word);
  return pkmi_by_row(op) ? payload : pkmi_unkey(kind, op, payload);
}

/* The word of a value in a row, under `op`. A skipped NaN gives the empty word, which every offer ignores. */
PKMI_INLINE pkm_word pkm_pack_f32(int op, float value, pkmi_u32 row) {
  return pkmi_pack(PKMI_NARROW, PKMI_F32, op, pkmi_from_f32(value), row).hi;
}
PKMI_INLINE pkm_word pkm_pack_i32(int op, int value, pkmi_u32 row) {
  return pkmi_pack(PKMI_NARROW, PKMI_I32, op, pkmi_from_u32((pkmi_u32)value), row).hi;
}
PKMI_INLINE pkm_word pkm_pack_u32(int op, unsigned value, pkmi_u32 row) {
  return pkmi_pack(PKMI_NARROW, PKMI_U32, op, pkmi_from_u32(value), row).hi;
}
PKMI_INLINE pkm_wide pkm_wide_pack_f32(int op, float value, pkmi_u64 row) {
  return pkmi_pack(PKMI_WIDE, PKMI_F32, op, pkmi_from_f32(value), row);
}
PKMI_INLINE pkm_wide pkm_wide_pack_i32(int op, int value, pkmi_u64 row) {
  return pkmi_pack(PKMI_WIDE, PKMI_I32, op, pkmi_from_u32((pkmi_u32)value), row);
}
PKMI_INLINE pkm_wide pkm_wide_pack_u32(int op, unsigned value, pkmi_u64 row) {
  return pkmi_pack(PKMI_WIDE, PKMI_U32, op, pkmi_from_u32(value), row);
}
PKMI_INLINE pkm_wide pkm_wide_pack_f64(int op, double value, pkmi_u64 row) {
  return pkmi_pack(PKMI_WIDE, PKMI_F64, op, pkmi_from_f64(value), row);
}
PKMI_INLINE pkm_wide pkm_wide_pack_i64(int op, long long value, pkmi_u64 row) {
  return pkmi_pack(PKMI_WIDE, PKMI_I64, op, (pkmi_u64)value, row);
}
PKMI_INLINE pkm_wide pkm_wide_pack_u64(int op, unsigned long long value, pkmi_u64 row) {
  return pkmi_pack(PKMI_WIDE, PKMI_U64, op, value, row);
}

/* The value in a word that was packed with the same `op` and type. The empty word gives NaN or 0. Min and max
 * give +0.0 for either zero, and one quiet NaN for any that was propagated. */
PKMI_INLINE float pkm_value_f32(int op, pkm_word word) {
  return pkmi_to_f32(pkmi_value(PKMI_NARROW, PKMI_F32, op, pkmi_lift(word)));
}
PKMI_INLINE int pkm_value_i32(int op, pkm_word word) {
  return (int)pkmi_to_u32(pkmi_value(PKMI_NARROW, PKMI_I32, op, pkmi_lift(word)));
}
PKMI_INLINE unsigned pkm_value_u32(int op, pkm_word word) {
  return pkmi_to_u32(pkmi_value(PKMI_NARROW, PKMI_U32, op, pkmi_lift(word)));
}
PKMI_INLINE float pkm_wide_value_f32(int op, pkm_wide word) {
  return pkmi_to_f32(pkmi_value(PKMI_WIDE, PKMI_F32, op, word));
}
PKMI_INLINE int pkm_wide_value_i32(int op, pkm_wide word) {
  return (int)pkmi_to_u32(pkmi_value(PKMI_WIDE, PKMI_I32, op, word));
}
PKMI_INLINE unsigned pkm_wide_value_u32(int op, pkm_wide word) {
  return pkmi_to_u32(pkmi_value(PKMI_WIDE, PKMI_U32, op, word));
}
PKMI_INLINE double pkm_wide_value_f64(int op, pkm_wide word) {
  return pkmi_to_f64(pkmi_value(PKMI_WIDE, PKMI_F64, op, word));
}
PKMI_INLINE long long pkm_wide_value_i64(int op, pkm_wide word) {
  return (long long)pkmi_value(PKMI_WIDE, PKMI_I64, op, word);
}
PKMI_INLINE unsigned long long pkm_wide_value_u64(int op, pkm_wide word) {
  return pkmi_value(PKMI_WIDE, PKMI_U64, op, word);
}

/* The row in a word, or -1 if it is empty. */
PKMI_INLINE long long pkm_row(int op, pkm_word word) { return pkmi_row(PKMI_NARROW, op, pkmi_lift(word)); }
PKMI_INLINE long long pkm_wide_row(int op, pkm_wide word) { return pkmi_row(PKMI_WIDE, op, word); }

/* The same payload in a word of width `to`, `offset` rows later. It keeps the order of words. */
PKMI_INLINE pkm_wide pkmi_repack(int to, int from, int op, pkm_wide word, pkmi_u64 offset) {
  if (pkm_wide_is_empty(word)) return word;
  return pkmi_join(to, op, pkmi_payload(from, op, word), (pkmi_u64)pkmi_row(from, op, word) + offset);
}

/* The wide word of the same value and row. */
PKMI_INLINE pkm_wide pkm_widen(int op, pkm_word word) {
  return pkmi_repack(PKMI_WIDE, PKMI_NARROW, op, pkmi_lift(word), 0);
}

#endif
