/* The dense operators: how an element becomes a state, how states combine, and how one is written out.
 *
 * Every state is held as a pkm_wide. All but wide words live in its upper half, a float at the top of that. Callers
 * pass `family` and `type` as constants where speed matters. In a word, the carry has row 0, and column c has c + 1.
 */
#ifndef LIB_CORE_DENSE_STATES_H
#define LIB_CORE_DENSE_STATES_H

#include "lib/core/dense_job.h"

PKMI_INLINE pkm_wide pkmi_identity(pkmi_family family, int op) {
  int one = pkmi_multiplies(op);
  switch (family) {
    case PKMI_FLOATS: return pkmi_lift(pkmi_from_f32(one ? 1.0F : 0.0F));
    case PKMI_DOUBLES: return pkmi_lift(pkmi_from_f64(one ? 1.0 : 0.0));
    case PKMI_INTEGERS: return pkmi_lift((pkmi_u64)one);
    default: return PKM_WIDE_EMPTY;
  }
}

/* A job either adds or multiplies, so a compiler finds nothing to fuse. */
PKMI_INLINE pkm_wide pkmi_combine(pkmi_family family, pkm_type type, int op, pkm_wide earlier, pkm_wide later) {
  pkmi_u64 a = earlier.hi;
  pkmi_u64 b = later.hi;
  int multiply = pkmi_multiplies(op);
  switch (family) {
    case PKMI_NARROW_WORDS: return pkmi_lift(pkmi_smaller(a, b));
    case PKMI_WIDE_WORDS: return pkm_wide_less(later, earlier) ? later : earlier;
    case PKMI_FLOATS:
      return pkmi_lift(pkmi_from_f32(multiply ? pkmi_to_f32(a) * pkmi_to_f32(b) : pkmi_to_f32(a) + pkmi_to_f32(b)));
    case PKMI_DOUBLES:
      return pkmi_lift(pkmi_from_f64(multiply ? pkmi_to_f64(a) * pkmi_to_f64(b) : pkmi_to_f64(a) + pkmi_to_f64(b)));
    default:
      if (type == PKM_TIME64 && (a == PKMI_SIGN || b == PKMI_SIGN)) return pkmi_lift(PKMI_SIGN);
      return pkmi_lift(multiply ? a * b : a + b);
  }
}

PKMI_INLINE pkmi_u64 pkmi_element(pkm_type type, const void *elements, pkmi_u64 i) {
  return pkmi_value_bits(type, pkmi_read(pkmi_type_bytes(type), elements, i));
}

PKMI_INLINE pkm_wide pkmi_state_of(pkmi_family family, pkm_type type, int op, pkmi_u64 bits, pkmi_u64 column) {
  pkmi_kind kind = pkmi_type_kind(type);
  if (pkmi_has_words(family)) return pkmi_pack(pkmi_family_mode(family), kind, op, bits, column + 1);
  if (pkmi_is_nan(kind, bits) && !pkmi_propagates(op)) return pkmi_identity(family, op);
  if (kind == PKMI_I32) return pkmi_lift(pkmi_integer(PKM_I32, bits >> 32));
  return pkmi_lift(kind == PKMI_U32 ? bits >> 32 : bits);
}

PKMI_INLINE pkm_wide pkmi_carry(pkmi_family family, const pkmi_dense_job *job, pkmi_u64 row) {
  if (!job->carry_values) return pkmi_identity(family, job->op);
  if (pkmi_has_words(family) && job->carry_columns[row] < 0) return PKM_WIDE_EMPTY;
  if (pkmi_has_words(family)) {
    return pkmi_pack(pkmi_family_mode(family), pkmi_type_kind(job->type), pkmi_known_by_value(job->op),
                     pkmi_element(job->type, job->carry_values, row), 0);
  }
  /* It is a result and not an element: a NaN that inf - inf made goes on, as it would within one row. The
   * identity comes before it as before any row, which turns a sum's -0.0 into the +0.0 that both devices then keep. */
  pkm_wide carried = pkmi_lift(pkmi_element(family == PKMI_FLOATS ? PKM_F32 : PKM_U64, job->carry_values, row));
  return pkmi_combine(family, job->type, job->op, pkmi_identity(family, job->op), carried);
}

/* A state as it is written out. */
typedef struct {
  pkmi_u64 raw;
  int64_t column;
} pkmi_result;

PKMI_INLINE pkmi_result pkmi_word_result(int mode, pkm_type type, const pkmi_dense_job *job, pkmi_u64 row,
                                         pkm_wide word) {
  int op = pkmi_known_by_value(job->op);
  long long word_row = pkmi_row(mode, op, word);
  pkmi_result result = {pkmi_value_raw(type, pkmi_unkey(pkmi_type_kind(type), op, pkmi_payload(mode, op, word))),
                        (int64_t)(job->first_column + (pkmi_u64)word_row - 1)};
  if (word_row <= 0) {
    result.column = word_row < 0 ? -1 : job->carry_columns[row];
    if (word_row < 0) result.raw = job->fill;
  }
  return result;
}

PKMI_INLINE pkmi_result pkmi_result_of(pkmi_family family, pkm_type type, const pkmi_dense_job *job, pkmi_u64 row,
                                       pkm_wide state) {
  if (pkmi_has_words(family)) return pkmi_word_result(pkmi_family_mode(family), type, job, row, state);
  pkmi_result result = {state.hi, -1};
  /* Processors differ in which NaN they make. */
  pkmi_kind kind = family == PKMI_FLOATS ? PKMI_F32 : PKMI_F64;
  if (family != PKMI_INTEGERS && pkmi_is_nan(kind, state.hi)) result.raw = pkmi_missing(kind);
  if (family == PKMI_FLOATS) result.raw >>= 32;
  return result;
}

PKMI_INLINE void pkmi_write_result(pkmi_family family, pkm_type type, pkmi_results out, pkmi_u64 index,
                                   pkmi_result result) {
  if (pkmi_has_words(family) && out.columns) out.columns[index] = result.column;
  if (out.values) pkmi_write(pkmi_result_bytes(family, type), out.values, index, result.raw);
}

PKMI_INLINE void pkmi_put_result(pkmi_family family, pkm_type type, const pkmi_dense_job *job, pkmi_results out,
                                 pkmi_u64 row, pkmi_u64 index, pkm_wide state) {
  pkmi_write_result(family, type, out, index, pkmi_result_of(family, type, job, row, state));
}

#endif
