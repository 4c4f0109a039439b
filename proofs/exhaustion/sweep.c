/* Each walk has 2^32 steps, so a step has no branches, and is inlined with its type and op as constants: clang then
 * vectorises it. */
#include "proofs/exhaustion/sweep.h"

#include <string.h>

#include "proofs/exhaustion/ops.h"

#define INLINE static inline __attribute__((always_inline))

#define TOP_BIT 0x80000000U
#define LAST_ROW 0xFFFFFFFEU

typedef struct {
  uint32_t bits, row;
} entry;

INLINE float as_float(uint32_t bits) {
  float value;
  memcpy(&value, &bits, sizeof value);
  return value;
}

INLINE uint32_t as_bits(float value) {
  uint32_t bits;
  memcpy(&bits, &value, sizeof bits);
  return bits;
}

INLINE entry nth(sweep_type type, uint32_t i, uint32_t row) {
  uint32_t flip = type == SWEEP_U32 ? 0 : type == SWEEP_F32 && i < TOP_BIT ? ~0U : TOP_BIT;
  return (entry){i ^ flip, row};
}

INLINE int is_nan(sweep_type type, entry a) { return type == SWEEP_F32 && __builtin_isnan(as_float(a.bits)); }

INLINE int is_below(sweep_type type, entry a, entry b) {
  if (type == SWEEP_F32) return as_float(a.bits) < as_float(b.bits);
  return type == SWEEP_I32 ? (int32_t)a.bits < (int32_t)b.bits : a.bits < b.bits;
}

INLINE int beats(sweep_type type, int op, entry a, entry b) {
  if (goes_by_row(op)) return prefers_larger(op) ? a.row > b.row : a.row < b.row;
  int better = prefers_larger(op) ? is_below(type, b, a) : is_below(type, a, b);
  int worse = prefers_larger(op) ? is_below(type, a, b) : is_below(type, b, a);
  return better | (!worse & (a.row < b.row));
}

INLINE uint32_t as_decoded(sweep_type type, int op, entry a) {
  if (type != SWEEP_F32 || goes_by_row(op)) return a.bits;
  return is_nan(type, a) ? 0x7FC00000U : a.bits == TOP_BIT ? 0 : a.bits;
}

INLINE pkm_word pack(sweep_type type, int op, entry a) {
  if (type == SWEEP_F32) return pkm_pack_f32(op, as_float(a.bits), a.row);
  return type == SWEEP_I32 ? pkm_pack_i32(op, (int32_t)a.bits, a.row) : pkm_pack_u32(op, a.bits, a.row);
}

INLINE uint32_t decode(sweep_type type, int op, pkm_word word) {
  if (type == SWEEP_F32) return as_bits(pkm_value_f32(op, word));
  return type == SWEEP_I32 ? (uint32_t)pkm_value_i32(op, word) : pkm_value_u32(op, word);
}

INLINE pkm_wide pack_wide(sweep_type type, int op, entry a) {
  if (type == SWEEP_F32) return pkm_wide_pack_f32(op, as_float(a.bits), a.row);
  return type == SWEEP_I32 ? pkm_wide_pack_i32(op, (int32_t)a.bits, a.row) : pkm_wide_pack_u32(op, a.bits, a.row);
}

INLINE uint32_t decode_wide(sweep_type type, int op, pkm_wide word) {
  if (type == SWEEP_F32) return as_bits(pkm_wide_value_f32(op, word));
  return type == SWEEP_I32 ? (uint32_t)pkm_wide_value_i32(op, word) : pkm_wide_value_u32(op, word);
}

/* What neighbours' order cannot show: that the two zeros share a key, and that NaN alone has the best one. */
INLINE int has_wrong_key(sweep_type type, int op, entry a, entry b, pkm_word word, pkm_word next) {
  if (type != SWEEP_F32 || goes_by_row(op)) return 0;
  int tied = as_float(a.bits) == as_float(b.bits);
  return (tied & (word >> 32 != next >> 32)) | ((word >> 32 == 0) != (is_nan(type, a) & keeps_nan(op)));
}

INLINE int is_less(pkm_wide a, pkm_wide b) { return (a.hi < b.hi) | ((a.hi == b.hi) & (a.lo < b.lo)); }

INLINE sweep_faults walk(sweep_type type, int op, uint32_t first) {
  sweep_faults faults = {0};
  for (uint32_t i = 0; i < SWEEP_BLOCK; i++) {
    /* The better of two neighbours gets the later row, so that the row cannot hide a fault in the key. */
    entry a = nth(type, first + i, prefers_larger(op) ? 0 : LAST_ROW);
    entry b = nth(type, first + i + 1, LAST_ROW - a.row);
    pkm_word word = pack(type, op, a);
    pkm_word next = pack(type, op, b);
    pkm_wide wide = pkm_widen(op, word);
    pkm_wide direct = pack_wide(type, op, a);
    int skipped = is_nan(type, a) & !keeps_nan(op);
    int numbers = !is_nan(type, a) & !is_nan(type, b);
    faults.misordered |= numbers & ((word < next) != beats(type, op, a, b));
    faults.misordered |= has_wrong_key(type, op, a, b, word, next);
    faults.misread |= (!skipped) & ((decode(type, op, word) != as_decoded(type, op, a)) | (pkm_row(op, word) != a.row));
    faults.misread |=
        (decode_wide(type, op, wide) != decode(type, op, word)) | (pkm_wide_row(op, wide) != pkm_row(op, word));
    faults.wrongly_empty |= pkm_is_empty(word) != skipped;
    faults.miswidened |=
        (wide.hi != direct.hi) | (wide.lo != direct.lo) | (is_less(wide, pkm_widen(op, next)) != (word < next));
  }
  return faults;
}

INLINE sweep_faults walk_by_op(sweep_type type, int op, uint32_t first) {
  switch (op) {
    case PKM_MIN: return walk(type, PKM_MIN, first);
    case PKM_MAX: return walk(type, PKM_MAX, first);
    case PKM_FIRST: return walk(type, PKM_FIRST, first);
    case PKM_LAST: return walk(type, PKM_LAST, first);
    case MIN_NAN: return walk(type, MIN_NAN, first);
    default: return walk(type, MAX_NAN, first);
  }
}

#ifdef __x86_64__
__attribute__((target_clones("arch=x86-64-v4", "avx2", "default")))
#endif
sweep_faults sweep_block(sweep_type type, int op, uint32_t first) {
  switch (type) {
    case SWEEP_F32: return walk_by_op(SWEEP_F32, op, first);
    case SWEEP_I32: return walk_by_op(SWEEP_I32, op, first);
    default: return walk_by_op(SWEEP_U32, op, first);
  }
}
