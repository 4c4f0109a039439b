/* The library's steps of an exact sum, with integers in and out, as in subjects.c. A table here is one cell whose words
 * are arguments, so that no memory is left in the IR. */
#include "lib/core/sums_ops.h"

typedef __uint128_t number;

static pkmi_number number_of(pkmi_u64 magnitude, unsigned position, int is_negative) {
  return (pkmi_number){magnitude, position, is_negative};
}

pkmi_u64 special_of(pkmi_kind kind, pkmi_u64 bits) { return pkmi_special_of(kind, bits); }
pkmi_u64 magnitude_of(pkmi_kind kind, pkmi_u64 bits) { return pkmi_number_of(kind, bits).magnitude; }
unsigned position_of(pkmi_kind kind, pkmi_u64 bits) { return pkmi_number_of(kind, bits).position; }
int is_negative(pkmi_kind kind, pkmi_u64 bits) { return pkmi_number_of(kind, bits).is_negative; }

/* Of the window that is fitted to two values. */
PKMI_INLINE pkmi_window fitted(pkmi_kind kind, pkmi_u64 a, pkmi_u64 b) {
  return pkmi_window_for(kind, pkmi_join_extents(pkmi_extent_of(kind, a), pkmi_extent_of(kind, b)), PKMI_CARRY_DIGITS);
}

unsigned first_digit(pkmi_kind kind, pkmi_u64 a, pkmi_u64 b) { return fitted(kind, a, b).first; }
unsigned digit_count(pkmi_kind kind, pkmi_u64 a, pkmi_u64 b) { return fitted(kind, a, b).count; }
int whole_window_holds(pkmi_kind kind, pkmi_u64 a, pkmi_u64 b) {
  return pkmi_window_holds(pkmi_whole_window(kind), fitted(kind, a, b));
}

/* Each of these three gives word `which` after an addition at its window's first digit; or, for the one past the last,
 * whether it fitted. */
pkmi_u64 after_amount(int which, pkmi_u64 low, pkmi_u64 middle, pkmi_u64 top, pkmi_u64 amount) {
  pkmi_u64 words[] = {low, middle, top};
  pkmi_u64 fits = (pkmi_u64)pkmi_add_amount(1, (pkmi_digits){words, 1, {5, 3}}, 5, amount);
  return which == 0 ? words[0] : which == 1 ? words[1] : which == 2 ? words[2] : fits;
}

pkmi_u64 after_number(int which, pkmi_u64 magnitude, unsigned position, int is_negative) {
  pkmi_u64 words[2] = {0};
  pkmi_digits to = {words, 1, {position / 32, 2}};
  pkmi_u64 fits = (pkmi_u64)pkmi_add_number(1, to, number_of(magnitude, position, is_negative));
  return which == 0 ? words[0] : which == 1 ? words[1] : fits;
}

pkmi_u64 after_square(int which, pkmi_u64 magnitude, unsigned position, int is_negative) {
  pkmi_u64 words[4] = {0};
  position = 16 * 7 + position % 16; /* every place in one digit, since clang cannot unroll it for any digit */
  pkmi_digits to = {words, 1, {7, 4}};
  pkmi_u64 fits = (pkmi_u64)pkmi_add_square(1, to, number_of(magnitude, position, is_negative));
  return which == 0 ? words[0] : which == 1 ? words[1] : which == 2 ? words[2] : which == 3 ? words[3] : fits;
}

pkmi_u64 balanced_digit(pkmi_u64 word, long long carry) { return pkmi_balance_digit(word, &carry); }

long long balanced_carry(pkmi_u64 word, long long carry) {
  pkmi_balance_digit(word, &carry);
  return carry;
}

int top_has_room(pkmi_u64 word, pkmi_u64 amount) { return pkmi_top_has_room(word, amount); }

int head_has_room(__int128_t head) { return pkmi_head_has_room(head); }
__int128_t extended_head(__int128_t head, pkmi_u64 word) { return pkmi_extend_head(head, word); }

number normal_bits(number head, pkmi_u32 next, int is_cut) { return pkmi_normalize(head, next, is_cut, 0).bits; }
int normal_exponent(number head) { return pkmi_normalize(head, 0, 0, 0).exponent; }

/* The raw result, or 2^64 if it overflows. */
number rounded_to(pkm_type type, number bits, int exponent, int is_negative) {
  pkmi_u64 raw = 0;
  return pkmi_round_to_type(type, (pkmi_leading){bits, exponent, is_negative}, &raw) ? raw : (number)1 << 64;
}
