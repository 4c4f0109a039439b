/* The oracle for counts and sums: it lists each cell's values, and works with them as whole numbers of any size. */
#include <math.h>

#include "tests/support/request.h"

enum { LIMBS = 80, GUARD_LIMBS = 3 };

/* Little-endian, with no leading zero limb. The square of a sum of f64 has about 4,400 bits. */
typedef struct {
  int length;
  uint64_t limbs[LIMBS];
} natural;

static uint64_t limb(const natural *a, int i) { return i < a->length ? a->limbs[i] : 0; }

static void trim(natural *a) {
  while (a->length && !a->limbs[a->length - 1]) a->length--;
}

static void add_at_limb(natural *a, int i, __uint128_t amount) {
  for (; amount; i++) {
    while (a->length <= i) a->limbs[a->length++] = 0;
    __uint128_t sum = (__uint128_t)a->limbs[i] + (uint64_t)amount;
    a->limbs[i] = (uint64_t)sum;
    amount = (amount >> 64) + (sum >> 64);
  }
}

static void add_at_bit(natural *a, int bit, __uint128_t amount) {
  add_at_limb(a, bit / 64, (__uint128_t)(uint64_t)amount << bit % 64);
  add_at_limb(a, bit / 64 + 1, amount >> 64 << bit % 64);
}

static int is_less(const natural *a, const natural *b) {
  int i = (a->length > b->length ? a->length : b->length) - 1;
  while (i > 0 && limb(a, i) == limb(b, i)) i--;
  return i >= 0 && limb(a, i) < limb(b, i);
}

static void subtract(natural *a, const natural *smaller) {
  __int128_t borrow = 0;
  for (int i = 0; i < a->length; i++, borrow >>= 64)
    a->limbs[i] = (uint64_t)(borrow += (__int128_t)a->limbs[i] - limb(smaller, i));
  trim(a);
}

static void multiply(natural *product, const natural *a, const uint64_t *limbs, int length) {
  product->length = 0;
  for (int i = 0; i < a->length; i++) {
    for (int k = 0; k < length; k++) add_at_limb(product, i + k, (__uint128_t)a->limbs[i] * limbs[k]);
  }
}

static int bit_of(const natural *a, int bit) { return (int)(limb(a, bit / 64) >> bit % 64 & 1); }

/* The number of `precision` bits, and no unit under 2^least, that is nearest to a * 2^exponent / divisor. */
static long double nearest(const natural *a, int exponent, uint64_t divisor, int precision, int least) {
  natural quotient;
  __uint128_t rest = 0;
  quotient.length = a->length + GUARD_LIMBS;
  exponent -= 64 * GUARD_LIMBS;
  for (int i = quotient.length - 1; i >= 0; i--, rest %= divisor) {
    rest = rest << 64 | (i < GUARD_LIMBS ? 0 : a->limbs[i - GUARD_LIMBS]);
    quotient.limbs[i] = (uint64_t)(rest / divisor);
  }
  trim(&quotient);
  if (!quotient.length) return 0;
  int dropped = 64 * quotient.length - __builtin_clzll(quotient.limbs[quotient.length - 1]) - precision;
  if (exponent + dropped < least) dropped = least - exponent;
  uint64_t kept = (uint64_t)(((__uint128_t)limb(&quotient, dropped / 64 + 1) << 64 | limb(&quotient, dropped / 64)) >>
                             dropped % 64);
  int half = dropped - 1;
  int is_past_half = rest || (limb(&quotient, half / 64) & ((1ULL << half % 64) - 1));
  for (int i = 0; i < half / 64; i++) is_past_half |= limb(&quotient, i) != 0;
  return ldexpl((long double)kept + (bit_of(&quotient, half) && (is_past_half || kept % 2)), exponent + dropped);
}

static long double nearest_of_type(pkm_type type, const natural *a, int exponent, uint64_t divisor) {
  return nearest(a, exponent, divisor, precision_of(type), least_exponent_of(type));
}

/* A finite number's size is what this returns, times 2^*exponent. */
static uint64_t significand_of(long double number, int *exponent) {
  uint64_t significand = (uint64_t)(frexpl(fabsl(number), exponent) * 0x1p64L);
  *exponent -= 64;
  return significand;
}

static long double rounded(pkm_type type, long double size) {
  natural a;
  int exponent;
  a.length = 0;
  add_at_limb(&a, 0, significand_of(size, &exponent));
  return nearest_of_type(type, &a, exponent, 1);
}

/* The square root in f64, whatever the exponent. */
static long double root_of(long double variance) {
  int exponent;
  long double fraction = frexpl(variance, &exponent);
  return ldexpl(sqrt((double)(exponent & 1 ? 2 * fraction : fraction)), (exponent - (exponent & 1)) / 2);
}

/* Of finite values, with NaNs among them that are not counted. */
static long double total_of(int op, unsigned ddof, pkm_type as, const long double *values, uint64_t length,
                            uint64_t count) {
  natural signed_sums[2];
  natural squares;
  signed_sums[0].length = signed_sums[1].length = squares.length = 0;
  long double smallest = 1;
  for (uint64_t i = 0; i < length; i++) {
    if (values[i] != 0 && fabsl(values[i]) < smallest) smallest = fabsl(values[i]);
  }
  int unit;
  significand_of(smallest, &unit);
  for (uint64_t i = 0; i < length; i++) {
    if (isnan(values[i]) || values[i] == 0) continue;
    int exponent;
    __uint128_t significand = significand_of(values[i], &exponent);
    add_at_bit(&signed_sums[values[i] < 0], exponent - unit, significand);
    if (op == PKM_VAR || op == PKM_STD) add_at_bit(&squares, 2 * (exponent - unit), significand * significand);
  }
  int is_negative = is_less(&signed_sums[0], &signed_sums[1]);
  natural *sum = &signed_sums[is_negative];
  subtract(sum, &signed_sums[!is_negative]);
  if (op == PKM_SUM || op == PKM_MEAN) {
    long double size = nearest_of_type(as, sum, unit, op == PKM_MEAN ? count : 1);
    return is_negative && size != 0 ? -size : size;
  }
  natural spread;
  multiply(&spread, &squares, &count, 1);
  multiply(&squares, sum, sum->limbs, sum->length);
  subtract(&spread, &squares);
  if (op == PKM_VAR) return nearest_of_type(as, &spread, 2 * unit, count * (count - ddof));
  return rounded(as, root_of(nearest(&spread, 2 * unit, count * (count - ddof), 53, -9999)));
}

/* Returns 0 for an empty cell. */
static int result_of(const ask *a, pkm_type as, const long double *values, uint64_t length, long double *out) {
  int op = a->op & ~PKM_PROPAGATE_NAN;
  uint64_t count = 0;
  int infinities[2] = {0, 0};
  for (uint64_t i = 0; i < length; i++) {
    if (!isnan(values[i])) count++;
    if (isinf(values[i])) infinities[values[i] < 0] = 1;
  }
  *out = NAN;
  if (count < length && op != a->op) return 1;
  if (count <= a->ddof) return 0;
  if (op == PKM_COUNT || op == PKM_ANY) {
    *out = op == PKM_ANY ? 1 : rounded(as, (long double)count);
  } else if (!infinities[0] && !infinities[1]) {
    *out = total_of(op, a->ddof, as, values, length, count);
  } else if (infinities[0] != infinities[1] && (op == PKM_SUM || op == PKM_MEAN)) {
    *out = infinities[0] ? INFINITY : -INFINITY;
  }
  return 1;
}

/* Cell c has the scenario's values number elements[starts[c]] up to elements[starts[c + 1]]. */
typedef struct {
  uint64_t *starts, *elements;
} grouping;

static grouping group_by_cell(const scenario *s, result *found) {
  uint64_t features = features_of(s);
  int64_t *cells = allocate(ON_CPU, s->rows * sizeof *cells);
  grouping g = {filled(ON_CPU, 0, (s->cells + 2) * sizeof(uint64_t)),
                allocate(ON_CPU, s->rows * features * sizeof(uint64_t))};
  for (uint64_t row = 0; row < s->rows; row++) {
    cells[row] = oracle_cell(s, row, found);
    for (uint64_t f = 0; f < features && cells[row] >= 0; f++) g.starts[(uint64_t)cells[row] + f + 2]++;
  }
  for (uint64_t cell = 0; cell < s->cells; cell++) g.starts[cell + 2] += g.starts[cell + 1];
  for (uint64_t row = 0; row < s->rows; row++) {
    for (uint64_t f = 0; f < features && cells[row] >= 0; f++)
      g.elements[g.starts[(uint64_t)cells[row] + f + 1]++] = row * features + f;
  }
  return g;
}

static void *exact_totals(const request *q, const ask *a, grouping g, uint64_t *overflow) {
  scenario s = scenario_for(q, a);
  pkm_type as = result_type(q, a);
  int op = a->op & ~PKM_PROPAGATE_NAN;
  uint64_t fill = a->fill ? bits_at(as, a->fill, 0) : 0;
  if (!a->fill && op != PKM_SUM && op != PKM_COUNT && op != PKM_ANY) put_number(as, &fill, 0, NAN);
  void *totals = allocate(ON_CPU, s.cells * size_of(as));
  size_t mark = memory_mark();
  long double *values = allocate(ON_CPU, g.starts[s.cells] * sizeof *values);
  for (uint64_t cell = 0; cell < s.cells; cell++) {
    uint64_t length = g.starts[cell + 1] - g.starts[cell];
    for (uint64_t i = 0; i < length; i++) values[i] = number_at(s.type, s.values, g.elements[g.starts[cell] + i]);
    long double total;
    int is_there = result_of(a, as, values, length, &total);
    int overflows = is_there && !put_number(as, totals, cell, total) && !is_float(as);
    if (overflows && (!*overflow || cell < *overflow)) *overflow = cell + 1;
    if (overflows || !is_there) put_bits(as, totals, cell, fill);
  }
  release_to(mark);
  return totals;
}

answer exact_answer(const request *q) {
  result found = {.out_of_range = 0};
  grouping g = group_by_cell(&q->rows, &found);
  answer out = {.out_of_range = found.out_of_range, .lowest_out_of_range = found.lowest_out_of_range};
  for (unsigned i = 0; i < q->count; i++) {
    if (selects(q->asks[i].op)) {
      scenario s = scenario_for(q, &q->asks[i]);
      result best = oracle(&s);
      out.values[i] = best.values;
      out.rows[i] = best.rows;
    } else {
      out.values[i] = exact_totals(q, &q->asks[i], g, &out.overflow);
    }
  }
  return out;
}
