/* The shipped functions, with integers in and out, for clang to turn into IR. A value is its bits as stored, and a
 * word of either width is one unsigned integer. */
#include <packmin.h>

#include "lib/core/bound.h"

typedef __uint128_t number;

static number from_wide(pkm_wide word) { return (number)word.hi << 64 | word.lo; }

static pkm_wide to_wide(number word) { return pkmi_halves((pkmi_u64)(word >> 64), (pkmi_u64)word); }

static pkm_wide to_inner(int mode, number word) { return mode ? to_wide(word) : pkmi_lift((pkm_word)word); }

static number from_inner(int mode, pkm_wide word) { return mode ? from_wide(word) : word.hi; }

static float to_f32(pkmi_u32 bits) { return pkmi_to_f32(pkmi_from_u32(bits)); }

static pkmi_u32 from_f32(float value) { return pkmi_to_u32(pkmi_from_f32(value)); }

pkm_word narrow_pack_f32(int op, pkmi_u32 bits, pkmi_u32 row) { return pkm_pack_f32(op, to_f32(bits), row); }
pkm_word narrow_pack_i32(int op, int bits, pkmi_u32 row) { return pkm_pack_i32(op, bits, row); }
pkm_word narrow_pack_u32(int op, pkmi_u32 bits, pkmi_u32 row) { return pkm_pack_u32(op, bits, row); }
number wide_pack_f32(int op, pkmi_u32 bits, pkmi_u64 row) {
  return from_wide(pkm_wide_pack_f32(op, to_f32(bits), row));
}
number wide_pack_i32(int op, int bits, pkmi_u64 row) { return from_wide(pkm_wide_pack_i32(op, bits, row)); }
number wide_pack_u32(int op, pkmi_u32 bits, pkmi_u64 row) { return from_wide(pkm_wide_pack_u32(op, bits, row)); }
number wide_pack_f64(int op, pkmi_u64 bits, pkmi_u64 row) {
  return from_wide(pkm_wide_pack_f64(op, pkmi_to_f64(bits), row));
}
number wide_pack_i64(int op, long long bits, pkmi_u64 row) { return from_wide(pkm_wide_pack_i64(op, bits, row)); }
number wide_pack_u64(int op, pkmi_u64 bits, pkmi_u64 row) { return from_wide(pkm_wide_pack_u64(op, bits, row)); }

pkmi_u32 narrow_value_f32(int op, pkm_word word) { return from_f32(pkm_value_f32(op, word)); }
int narrow_value_i32(int op, pkm_word word) { return pkm_value_i32(op, word); }
pkmi_u32 narrow_value_u32(int op, pkm_word word) { return pkm_value_u32(op, word); }
pkmi_u32 wide_value_f32(int op, number word) { return from_f32(pkm_wide_value_f32(op, to_wide(word))); }
int wide_value_i32(int op, number word) { return pkm_wide_value_i32(op, to_wide(word)); }
pkmi_u32 wide_value_u32(int op, number word) { return pkm_wide_value_u32(op, to_wide(word)); }
pkmi_u64 wide_value_f64(int op, number word) { return pkmi_from_f64(pkm_wide_value_f64(op, to_wide(word))); }
long long wide_value_i64(int op, number word) { return pkm_wide_value_i64(op, to_wide(word)); }
pkmi_u64 wide_value_u64(int op, number word) { return pkm_wide_value_u64(op, to_wide(word)); }

/* Times have no public functions: only the library packs them. */
number wide_pack_time(int op, pkmi_u64 bits, pkmi_u64 row) {
  return from_wide(pkmi_pack(PKMI_WIDE, PKMI_TIME, op, bits, row));
}
pkmi_u64 wide_value_time(int op, number word) { return pkmi_value(PKMI_WIDE, PKMI_TIME, op, to_wide(word)); }

long long narrow_row(int op, pkm_word word) { return pkm_row(op, word); }
long long wide_row(int op, number word) { return pkm_wide_row(op, to_wide(word)); }
int narrow_is_empty(pkm_word word) { return pkm_is_empty(word); }
int wide_is_empty(number word) { return pkm_wide_is_empty(to_wide(word)); }
int wide_less(number a, number b) { return pkm_wide_less(to_wide(a), to_wide(b)); }
number widen(int op, pkm_word word) { return from_wide(pkm_widen(op, word)); }

number repack(int to, int from, int op, number word, pkmi_u64 offset) {
  return from_inner(to, pkmi_repack(to, from, op, to_inner(from, word), offset));
}

unsigned unbounded(void) { return PKMI_UNBOUNDED; }

unsigned bound_of(int mode, number base, number worst) {
  return pkmi_bound(mode, to_inner(mode, base), to_inner(mode, worst));
}

int bound_rejects(int mode, number base, unsigned bound, number word) {
  return pkmi_bound_rejects(mode, to_inner(mode, base), bound, to_inner(mode, word));
}

/* In these, `is_f64` is 0 or 1. */
static pkmi_format format(int is_f64) { return pkmi_format_of(is_f64 ? PKMI_F64 : PKMI_F32); }

unsigned split_digit(int is_f64, pkmi_u64 bits) { return pkmi_split(format(is_f64), bits).digit; }
pkmi_u64 split_low(int is_f64, pkmi_u64 bits) { return pkmi_split(format(is_f64), bits).low; }
pkmi_u64 split_high(int is_f64, pkmi_u64 bits) { return pkmi_split(format(is_f64), bits).high; }
unsigned digits_in_cell(int is_f64) {
  return is_f64 ? PKMI_DIGITS_IN((pkm_sum_f64 *)0) : PKMI_DIGITS_IN((pkm_sum_f32 *)0);
}
pkmi_u64 overflow(pkmi_u64 before, pkmi_u64 amount) { return pkmi_overflow(before, amount); }
pkmi_u32 digit_kept(pkmi_u64 word, int negates, long long carry) { return pkmi_carry_digit(word, negates, &carry); }

long long digit_carried(pkmi_u64 word, int negates, long long carry) {
  pkmi_carry_digit(word, negates, &carry);
  return carry;
}

pkmi_u64 rounded(int is_f64, pkmi_u64 significand, int exponent) {
  return pkmi_round(format(is_f64), significand, exponent);
}
