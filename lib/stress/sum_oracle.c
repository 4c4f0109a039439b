/* Computes the counts and sums that an input must give, serially and exactly. It calls nothing of Packmin's: it groups
 * the rows by cell, adds them as long integers, leaves the rounding to the hardware, and lays the header's cells out
 * from the documented format. */
#include <float.h>
#include <string.h>

#include "lib/stress/input.h"
#include "lib/stress/natural.h"
#include "lib/stress/types.h"

_Static_assert(LDBL_MANT_DIG >= 64, "a long double holds a quotient's 64 bits");

/* The kinds of value, numbered as the flags of the header's cell. */
enum { PLUS_INFINITE = 1, MINUS_INFINITE = 2, NOT_A_NUMBER = 4, FINITE = 8 };

/* If it is finite, size * 2^exponent. */
typedef struct {
  unsigned kind;
  int is_negative, exponent;
  uint64_t size;
} number;

/* The values of one cell, each of which is given `copies` times. */
typedef struct {
  pkm_type type;
  const uint64_t *bits;
  uint32_t rows, copies;
} group;

static inline number number_of(pkm_type type, uint64_t bits) {
  if (!is_float(type)) {
    int is_negative = is_signed(type) && as_signed(type, bits) < 0;
    return (number){FINITE, is_negative, 0, is_negative ? 0 - (uint64_t)as_signed(type, bits) : bits};
  }
  int is_negative = (bits & sign_bit(type)) != 0;
  uint64_t one = 1ULL << fraction_bits(type);
  unsigned field = (unsigned)(bits >> fraction_bits(type)) & top_exponent(type);
  uint64_t fraction = bits & (one - 1);
  if (field == top_exponent(type)) {
    return (number){.kind = fraction ? NOT_A_NUMBER : is_negative ? MINUS_INFINITE : PLUS_INFINITE};
  }
  int exponent = (int)at_least(field, 1) - (int)(top_exponent(type) / 2 + fraction_bits(type));
  return (number){FINITE, is_negative, exponent, field ? one + fraction : fraction};
}

/* Writes the words of a pkm_sum_f32 or pkm_sum_f64. */
static void write_cell(const group *cell, uint32_t count, uint64_t *words) {
  __int128_t digits[sizeof(pkm_sum_f64) / 8 + 1] = {0};
  uint64_t flags = 0;
  for (uint32_t i = 0; i < cell->rows; i++) {
    number value = number_of(cell->type, cell->bits[i]);
    flags |= value.kind;
    int place = value.exponent + (cell->type == PKM_F32 ? 179 : 1075);
    __int128_t size = (__int128_t)value.size << place % 32;
    __int128_t next = cell->type == PKM_F32 ? 0 : size >> 32;
    __int128_t times = value.is_negative ? -(__int128_t)cell->copies : cell->copies;
    digits[place / 32] += times * (size - (next << 32));
    digits[place / 32 + 1] += times * next;
  }
  for (uint32_t k = 0; k < count - 1; k++) {
    words[k] = (uint64_t)digits[k];
    digits[k + 2] += (digits[k] - (int64_t)words[k]) >> 64;
  }
  words[count - 1] = flags;
}

/* The sum, mean or variance of `count` finite values and any NaNs, of which none has an exponent below `lowest`. */
static long double statistic_of(const group *cell, int op, uint64_t count, int lowest) {
  natural sums[2], squares, scaled, product; /* sums of the positive values and of the negative */
  sums[0].length = sums[1].length = squares.length = 0;
  for (uint32_t i = 0; i < cell->rows; i++) {
    number value = number_of(cell->type, cell->bits[i]);
    if (!value.size) continue;
    int shift = value.exponent - lowest;
    add_shifted(&sums[value.is_negative], value.size, shift);
    if (op != PKM_VAR) continue;
    __uint128_t square = (__uint128_t)value.size * value.size;
    add_shifted(&squares, (uint64_t)square, 2 * shift);
    add_shifted(&squares, (uint64_t)(square >> 64), 2 * shift + 64);
  }
  int is_negative = is_less(&sums[0], &sums[1]);
  natural *sum = &sums[is_negative];
  subtract(sum, &sums[!is_negative]);
  /* Copies change neither a mean nor a variance. */
  if (op == PKM_VAR) {
    multiply(&squares, &count, 1, &scaled);
    multiply(sum, sum->limbs, sum->length, &product);
    subtract(&scaled, &product);
    return odd_quotient(&scaled, count * count, 2 * lowest);
  }
  multiply(sum, &(uint64_t){op == PKM_SUM ? cell->copies : 1}, 1, &scaled);
  long double size = odd_quotient(&scaled, op == PKM_SUM ? 1 : count, lowest);
  return is_negative ? -size : size;
}

uint64_t stress_plain_total(pkm_type type, uint64_t bits) {
  uint64_t size = bits & (sign_bit(type) - 1);
  if (size > infinity_bits(type)) return infinity_bits(type) | 1ULL << (fraction_bits(type) - 1);
  return size ? bits : 0;
}

static uint64_t total_bits(pkm_type type, long double total) {
  any_value rounded = {0};
  if (type == PKM_F32) rounded.f32 = (float)total;
  if (type == PKM_F64) rounded.f64 = (double)total;
  return stress_plain_total(type, rounded.bits);
}

static uint64_t result_of(const group *cell, int op, pkm_type type) {
  if (op == COUNT_ROWS) return (uint64_t)cell->rows * cell->copies;
  unsigned kinds = 0;
  uint64_t count = 0;
  int lowest = DBL_MAX_EXP;
  for (uint32_t i = 0; i < cell->rows; i++) {
    number value = number_of(cell->type, cell->bits[i]);
    kinds |= value.kind;
    count += value.kind != NOT_A_NUMBER;
    if (value.size && value.exponent < lowest) lowest = value.exponent;
  }
  if (op == PKM_COUNT) return count * cell->copies;
  if (op == (PKM_SUM | PKM_PROPAGATE_NAN)) {
    if (kinds & NOT_A_NUMBER) return total_bits(type, NAN);
    op = PKM_SUM;
  }
  if (count == 0) return total_bits(type, op == PKM_SUM ? 0 : NAN);
  switch (kinds & (PLUS_INFINITE | MINUS_INFINITE)) {
    case 0: return total_bits(type, statistic_of(cell, op, count, lowest));
    case PLUS_INFINITE: return total_bits(type, op == PKM_VAR ? NAN : INFINITY);
    case MINUS_INFINITE: return total_bits(type, op == PKM_VAR ? NAN : -INFINITY);
    default: return total_bits(type, NAN);
  }
}

/* Returns the values in the order of their cells, by a counting sort. */
static uint64_t *sort_by_cell(pkm_type type, const stress_input *input, uint32_t *cell_rows) {
  uint64_t *sorted = stress_cpu.allocate(input->rows * sizeof *sorted);
  uint32_t *next = stress_cpu.allocate(input->cells * sizeof *next);
  memset(cell_rows, 0, input->cells * sizeof *cell_rows);
  for (uint32_t i = 0; i < input->rows; i++) cell_rows[input->cell[i]]++;
  for (uint32_t cell = 0, start = 0; cell < input->cells; start += cell_rows[cell++]) next[cell] = start;
  for (uint32_t i = 0; i < input->rows; i++) sorted[next[input->cell[i]]++] = value_at(type, input->value, i);
  stress_cpu.release(next);
  return sorted;
}

static void write_minima(stress_round round, const stress_input *input, uint64_t *words, uint32_t *cell_rows) {
  static const stress_case minimum = {.subject.op = PKM_MIN};
  round.tested = &minimum;
  round.n = 1;
  stress_select_serially(&round, input, words, cell_rows);
}

void stress_sum_serially(const stress_round *round, const stress_input *input, uint64_t *words, uint32_t *cell_rows) {
  const stress_case *tested = round->tested;
  stress_request request = tested->request.count ? tested->request : (stress_request){1, .ops = {tested->subject.op}};
  if (request.ops[request.count - 1] == PKM_MIN) {
    write_minima(*round, input, words + (size_t)--request.count * input->cells, cell_rows);
  }
  uint64_t *sorted = sort_by_cell(round->type, input, cell_rows);
  group cell = {round->type, sorted, 0, round->copies};
  for (size_t c = 0; c < input->cells; c++, cell.bits += cell.rows) {
    cell.rows = cell_rows[c];
    if (tested->api == BY_ADD) {
      write_cell(&cell, round->n, words + c * round->n);
      continue;
    }
    for (size_t k = 0; k < request.count; k++) {
      words[k * input->cells + c] = result_of(&cell, request.ops[k], total_type(round));
    }
  }
  stress_cpu.release(sorted);
}
