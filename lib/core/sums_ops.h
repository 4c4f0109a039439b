/* Merge, carry and decode: work on finished tables of counts and sums. An item is a cell, and needs no atomics. */
#ifndef LIB_CORE_SUMS_OPS_H
#define LIB_CORE_SUMS_OPS_H

#include <packmin/request.h>

#include "lib/core/totals.h"

typedef enum { PKMI_MERGE_SUMS, PKMI_CARRY_SUMS, PKMI_DECODE_SUMS } pkmi_sums_task;

typedef struct {
  pkmi_sums_task task;
  pkmi_u64 items;
  pkm_type type; /* of the values */
  int op;        /* the table's, for a carry */
  /* Under PKM_SUM_CELLS, planes have only their window and `digits`, which points to the first cell. */
  pkm_sums_layout layout;
  pkmi_planes planes;
  pkmi_planes other;       /* for a merge; it may be `planes` itself */
  pkmi_totals totals;      /* for a decode */
  pkmi_findings *findings; /* a cell that would overflow in a merge or a carry is noted here, and left as it was */
} pkmi_sums_op;

/* The digits of one of the header's cells. Its flags follow them. */
PKMI_INLINE pkmi_digits pkmi_header_cell(const pkmi_planes *cells, pkmi_u64 cell) {
  pkmi_digits digits = {cells->digits + cell * (cells->window.count + 1), 1, cells->window};
  return digits;
}

PKMI_INLINE pkmi_u64 *pkmi_flags_of(pkmi_digits header_cell) { return header_cell.words + header_cell.window.count; }

/* Digit k's word, or 0 outside the window. */
PKMI_INLINE pkmi_u64 pkmi_digit_or_zero(pkmi_digits digits, unsigned k) {
  return k - digits.window.first < digits.window.count ? pkmi_word_at(digits, k - digits.window.first) : 0;
}

/* Sets each field to 0 or 1. */
PKMI_INLINE pkmi_u64 pkmi_plain_specials(pkmi_u64 specials) {
  return (pkmi_has_special(specials, PKMI_HAS_INFINITY) ? PKMI_HAS_INFINITY : 0) |
         (pkmi_has_special(specials, PKMI_HAS_MINUS_INFINITY) ? PKMI_HAS_MINUS_INFINITY : 0) |
         (pkmi_has_special(specials, PKMI_HAS_NAN) ? PKMI_HAS_NAN : 0);
}

/* Whether a word that has nowhere to carry to can take `amount`, and any carry from below, which is at most 2^32. */
PKMI_INLINE int pkmi_top_has_room(pkmi_u64 word, pkmi_u64 amount) {
  const pkmi_u64 carry = 1ULL << 32;
  return !(pkmi_overflow(word, amount) | pkmi_overflow(word + amount, carry) | pkmi_overflow(word + amount, 0 - carry));
}

/* In these two, a word's overflow goes `reach` digits up, as it does when values are added: 1 in planes, and 2 in the
 * header's cells, which so get the bytes that pkm_merge_sum_f32 gives. */
PKMI_INLINE int pkmi_can_add_digits(pkmi_digits to, pkmi_digits from, unsigned reach) {
  int can = 1;
  for (unsigned i = to.window.count - reach; i < to.window.count; i++) {
    can &= pkmi_top_has_room(pkmi_word_at(to, i), pkmi_digit_or_zero(from, to.window.first + i));
  }
  return can;
}

PKMI_INLINE void pkmi_add_digits(pkmi_digits to, pkmi_digits from, unsigned reach) {
  pkmi_u64 carry = 0;
  pkmi_u64 lost_below = 0;
  for (unsigned i = 0; i < to.window.count; i++) {
    pkmi_u64 word = pkmi_word_at(to, i);
    pkmi_u64 amount = pkmi_digit_or_zero(from, to.window.first + i);
    pkmi_u64 lost = pkmi_overflow(word, amount) + pkmi_overflow(word + amount, carry);
    if (amount | carry) to.words[i * to.pitch] = word + amount + carry;
    carry = reach == 1 ? lost << 32 : lost_below;
    lost_below = lost;
  }
}

PKMI_INLINE int pkmi_merge_planes(const pkmi_planes *to, const pkmi_planes *from, pkmi_u64 cell) {
  if (pkmi_overflow(to->counts[cell], from->counts[cell])) return 0;
  if (to->digits) {
    if (!pkmi_can_add_digits(pkmi_sum_in(to, cell), pkmi_sum_in(from, cell), 1)) return 0;
    if (to->has_squares) {
      if (!pkmi_can_add_digits(pkmi_squares_in(to, cell), pkmi_squares_in(from, cell), 1)) return 0;
      pkmi_add_digits(pkmi_squares_in(to, cell), pkmi_squares_in(from, cell), 1);
    }
    pkmi_add_digits(pkmi_sum_in(to, cell), pkmi_sum_in(from, cell), 1);
    to->specials[cell] = pkmi_plain_specials(to->specials[cell] | from->specials[cell]);
  }
  to->counts[cell] += from->counts[cell];
  return 1;
}

PKMI_INLINE int pkmi_merge_header_cells(pkmi_digits to, pkmi_digits from) {
  if (!pkmi_can_add_digits(to, from, 2)) return 0;
  pkmi_add_digits(to, from, 2);
  *pkmi_flags_of(to) |= *pkmi_flags_of(from);
  return 1;
}

/* Like pkmi_carry_digit, but what stays is in [-2^31, 2^31), so that a small sum of either sign has zeros above it. */
PKMI_INLINE pkmi_u64 pkmi_balance_digit(pkmi_u64 word, long long *carry) {
  int digit = (int)pkmi_carry_digit(word, 0, carry);
  *carry += digit < 0;
  return (pkmi_u64)digit;
}

PKMI_INLINE int pkmi_can_balance(pkmi_digits digits) {
  return pkmi_top_has_room(pkmi_word_at(digits, digits.window.count - 1), 0);
}

/* The top word keeps the rest. */
PKMI_INLINE void pkmi_balance(pkmi_digits digits) {
  long long carry = 0;
  for (unsigned i = 0; i < digits.window.count; i++) {
    pkmi_u64 word = pkmi_word_at(digits, i);
    pkmi_u64 kept = i + 1 < digits.window.count ? pkmi_balance_digit(word, &carry) : word + (pkmi_u64)carry;
    if (kept != word) digits.words[i * digits.pitch] = kept;
  }
}

PKMI_INLINE int pkmi_carry_planes(const pkmi_planes *planes, int op, pkmi_u64 cell) {
  if (planes->digits) {
    if (!pkmi_can_balance(pkmi_sum_in(planes, cell))) return 0;
    if (planes->has_squares) {
      if (!pkmi_can_balance(pkmi_squares_in(planes, cell))) return 0;
      pkmi_balance(pkmi_squares_in(planes, cell));
    }
    pkmi_balance(pkmi_sum_in(planes, cell));
    planes->specials[cell] = pkmi_plain_specials(planes->specials[cell]);
  }
  if (op == PKM_ANY || pkmi_plain_op(op) == PKM_SUM) planes->counts[cell] = planes->counts[cell] != 0;
  return 1;
}

PKMI_INLINE int pkmi_carry_header_cell(pkmi_digits cell) {
  if (!pkmi_can_balance(cell)) return 0;
  pkmi_balance(cell);
  return 1;
}

/* Merges or carries a cell. Returns 0 if it would overflow. */
PKMI_INLINE int pkmi_update_sums(const pkmi_sums_op *op, pkmi_u64 cell) {
  if (op->layout == PKM_PLANES) {
    return op->task == PKMI_MERGE_SUMS ? pkmi_merge_planes(&op->planes, &op->other, cell)
                                       : pkmi_carry_planes(&op->planes, op->op, cell);
  }
  pkmi_digits ours = pkmi_header_cell(&op->planes, cell);
  return op->task == PKMI_MERGE_SUMS ? pkmi_merge_header_cells(ours, pkmi_header_cell(&op->other, cell))
                                     : pkmi_carry_header_cell(ours);
}

PKMI_INLINE void pkmi_decode_header_cell(const pkmi_sums_op *op, pkmi_u64 cell) {
  pkmi_digits digits = pkmi_header_cell(&op->planes, cell);
  pkmi_u64 flags = *pkmi_flags_of(digits);
  pkmi_u64 specials = (flags & PKMI_SAW_INFINITY ? PKMI_HAS_INFINITY : 0) |
                      (flags & PKMI_SAW_MINUS_INFINITY ? PKMI_HAS_MINUS_INFINITY : 0) |
                      (flags & PKMI_SAW_NAN ? PKMI_HAS_NAN : 0);
  pkmi_moments moments = {(flags & ~(pkmi_u64)PKMI_SAW_NAN) != 0, specials, pkmi_trim(digits, 1), {0, 0, {0, 0}}};
  pkmi_totals totals = op->totals;
  totals.op = PKM_SUM | (totals.op & PKM_PROPAGATE_NAN); /* as it was, but known to the compiler */
  pkmi_u64 raw = totals.fill;
  int fits = pkmi_total_of(&moments, op->type, &totals, &raw);
  pkmi_write_total(&totals, cell, raw, fits, op->findings);
}

/* The first three arguments repeat what `op` has, and may be constants. */
PKMI_INLINE void pkmi_decode_planes(int plain_op, pkm_type type, pkm_type result_type, const pkmi_sums_op *op,
                                    pkmi_u64 first, pkmi_u64 end, pkmi_u64 stride) {
  pkmi_planes planes = op->planes;
  pkmi_totals totals = op->totals;
  totals.op = plain_op | (totals.op & PKM_PROPAGATE_NAN);
  totals.type = result_type;
#ifdef __CUDA_ARCH__
  const pkmi_u64 together = 1;
#else
  const pkmi_u64 together = stride == 1 ? 256 : 1;
#endif
  for (pkmi_u64 i = first; i < end; i += stride * together) {
    pkmi_decode_totals(&planes, type, i, together == 1 ? 1 : pkmi_smaller(together, end - i), &totals, i, op->findings);
  }
}

/* The commonest decodes: a sum or a mean of f32 or f64 planes, to the same type. */
PKMI_INLINE int pkmi_is_common_decode(const pkmi_sums_op *op) {
  int plain_op = pkmi_plain_op(op->totals.op);
  return op->task == PKMI_DECODE_SUMS && op->layout == PKM_PLANES && (plain_op == PKM_SUM || plain_op == PKM_MEAN) &&
         (op->type == PKM_F32 || op->type == PKM_F64) && op->totals.type == op->type;
}

PKMI_INLINE void pkmi_run_common_decode(const pkmi_sums_op *op, pkmi_u64 first, pkmi_u64 end, pkmi_u64 stride) {
  int is_sum = pkmi_plain_op(op->totals.op) == PKM_SUM;
  if (op->type == PKM_F32 && is_sum) {
    pkmi_decode_planes(PKM_SUM, PKM_F32, PKM_F32, op, first, end, stride);
  } else if (op->type == PKM_F32) {
    pkmi_decode_planes(PKM_MEAN, PKM_F32, PKM_F32, op, first, end, stride);
  } else if (is_sum) {
    pkmi_decode_planes(PKM_SUM, PKM_F64, PKM_F64, op, first, end, stride);
  } else {
    pkmi_decode_planes(PKM_MEAN, PKM_F64, PKM_F64, op, first, end, stride);
  }
}

PKMI_INLINE void pkmi_run_any_sums_op(const pkmi_sums_op *op, pkmi_u64 first, pkmi_u64 end, pkmi_u64 stride) {
  if (op->task != PKMI_DECODE_SUMS) {
    for (pkmi_u64 i = first; i < end; i += stride) {
      if (!pkmi_update_sums(op, i)) pkmi_raise(&op->findings->inverted_cell, ~i);
    }
  } else if (op->layout == PKM_SUM_CELLS) {
    for (pkmi_u64 i = first; i < end; i += stride) pkmi_decode_header_cell(op, i);
  } else {
    pkmi_decode_planes(pkmi_plain_op(op->totals.op), op->type, op->totals.type, op, first, end, stride);
  }
}

/* Does items first, first + stride ... below `end`. */
PKMI_INLINE void pkmi_run_sums_items(const pkmi_sums_op *op, pkmi_u64 first, pkmi_u64 end, pkmi_u64 stride) {
  if (pkmi_is_common_decode(op)) {
    pkmi_run_common_decode(op, first, end, stride);
  } else {
    pkmi_run_any_sums_op(op, first, end, stride);
  }
}

#endif
