/* Sums and products. */
#include <fenv.h>
#include <math.h>
#include <string.h>

#include "tests/dense/problem.h"

static const pkm_type FLOATS[] = {PKM_F16, PKM_BF16, PKM_F32, PKM_F64};

TEST_ON_BOTH(Arithmetic, IntegersAndTimesAreExactAtTheEdgeOfEachTile) {
  uint64_t seed = 1;
  for (unsigned round = 0; round < 9 * 2; round++) {
    problem p = {.type = (pkm_type)(PKM_I8 + round / 2), .op = PKM_SUM, .n = round % 2};
    uint64_t widths[MOST_WIDTHS];
    for (unsigned i = 0, count = edge_widths(&p, widths); i < count && !test_has_failed(); i++) {
      size_t mark = memory_mark();
      int is_time = p.type == PKM_TIME64;
      p.op = ARITHMETIC_OPS[below(&seed, 4) & (is_time ? 2 : 3)];
      p.columns = widths[i];
      pick_layout(&seed, &p, 3000);
      void *data = allocate(ON_CPU, elements_of(&p) * size_of(p.type));
      /* Odd factors, so that a product never settles at 0. */
      for (uint64_t at = 0; at < elements_of(&p); at++) {
        put_bits(p.type, data, at, is_time && below(&seed, p.columns + 2) == 0 ? 1ULL << 63 : next_random(&seed) | 1);
      }
      p.data = data;
      check_answer(&p, solve(on, &p), expected_answer(&p));
      release_to(mark);
    }
  }
}

/* Terms near 1, whose products neither overflow nor vanish, and now and then NaN. */
static const void *make_terms(uint64_t *seed, const problem *p) {
  void *data = allocate(ON_CPU, elements_of(p) * size_of(p->type));
  uint64_t one_in = size_of(p->type) == 2 ? 1 + p->columns / 500 : 1;
  for (uint64_t i = 0; i < elements_of(p); i++) {
    long double spread = (long double)next_random(seed) * 0x1p-64L - 0.5L;
    long double factor = below(seed, one_in) ? 1 : 1 + spread / 50;
    put_number(p->type, data, i, below(seed, p->columns + 2) == 0 ? NAN : is_product(p->op) ? factor : spread + 0.3L);
  }
  return data;
}

static int is_close(const problem *p, const void *values, uint64_t i, long double exact, long double allowed) {
  long double found = number_at(result_type(p), values, i);
  return CHECK(isnan(exact) ? isnan(found) : fabsl(found - exact) <= allowed);
}

/* The bounds of the manual: a sum's error grows with the depth of the tree, and a product's with its factors. */
static void check_accuracy(const problem *p, answer found) {
  long double unit = p->type == PKM_F64 ? 0x1p-53L : 0x1p-24L;
  for (uint64_t row = 0; row < p->rows; row++) {
    long double exact = is_product(p->op);
    long double lost = 0; /* by `exact` itself, as in Kahan's sum */
    long double magnitude = 0;
    long double allowed = 0;
    for (uint64_t column = 0; column < p->columns; column++) {
      long double term = number_at(p->type, p->data, row * pitch_of(p) + column);
      if (isnan(term) && !(p->op & PKM_PROPAGATE_NAN)) term = is_product(p->op);
      long double next = is_product(p->op) ? exact * term : exact + (term - lost);
      lost = (next - exact) - (term - lost);
      exact = next;
      magnitude += fabsl(term);
      allowed = unit * (is_product(p->op) ? (long double)(column + 1) * fabsl(exact) : 100 * magnitude);
      if (!p->n && !is_close(p, found.running.values, row * p->columns + column, exact, allowed)) return;
    }
    if (!is_close(p, found.totals.values, row, exact, allowed)) return;
  }
}

TEST_ON_BOTH(Arithmetic, FloatsAreCloseToAHigherPrecisionAtTheEdgeOfEachTile) {
  uint64_t seed = 2;
  for (unsigned round = 0; round < 4 * 4; round++) {
    problem p = {.type = FLOATS[round / 4], .op = ARITHMETIC_OPS[round % 4]};
    uint64_t widths[MOST_WIDTHS];
    for (unsigned i = 0, count = edge_widths(&p, widths); i < count && !test_has_failed(); i++) {
      size_t mark = memory_mark();
      p.columns = widths[i];
      p.n = (unsigned)below(&seed, 2);
      pick_layout(&seed, &p, 3000);
      p.data = make_terms(&seed, &p);
      check_accuracy(&p, solve(on, &p));
      release_to(mark);
    }
  }
}

/* A sum from left to right in f32 is off by several per cent here. */
TEST_ON_BOTH(LongRows, FourMillionTenthsAddUpToWithinAFewRoundings) {
  problem p = {.type = PKM_F32, .op = PKM_SUM, .rows = 1, .columns = 1 << 22};
  float *data = allocate(ON_CPU, p.columns * sizeof *data);
  for (uint64_t i = 0; i < p.columns; i++) data[i] = 0.1F;
  p.data = data;
  const float *running = solve(on, &p).running.values;
  double worst = 0;
  for (uint64_t i = 0; i < p.columns; i++) worst = fmax(worst, fabs(running[i] / ((double)0.1F * (double)(i + 1)) - 1));
  CHECK(worst < 10 * 0x1p-24);
}

/* The reference is one CPU thread's scan of each row alone. */
static void check_same_bytes(backend on, problem p) {
  size_t size = size_of(result_type(&p));
  answer expected = {{allocate(ON_CPU, p.rows * p.columns * size), NULL}, {allocate(ON_CPU, p.rows * size), NULL}};
  for (uint64_t row = 0; row < p.rows; row++) {
    size_t mark = memory_mark();
    problem alone = {.type = p.type, .op = p.op, .rows = 1, .columns = p.columns, .threads = 1};
    alone.data = (const char *)p.data + row * pitch_of(&p) * size_of(p.type);
    answer found = solve(ON_CPU, &alone);
    memcpy((char *)expected.running.values + row * p.columns * size, found.running.values, p.columns * size);
    memcpy((char *)expected.totals.values + row * size, found.totals.values, size);
    if (p.columns) CHECK(memcmp((char *)found.running.values + (p.columns - 1) * size, found.totals.values, size) == 0);
    release_to(mark);
  }
  for (p.n = 0; p.n <= 1; p.n++) check_answer(&p, solve(on, &p), expected);
}

TEST_ON_BOTH(Arithmetic, FloatBytesDependOnTheRowAloneAndAReductionIsItsScansLast) {
  uint64_t seed = 3;
  for (unsigned round = 0; round < 4 * 4; round++) {
    problem p = {.type = FLOATS[round / 4], .op = ARITHMETIC_OPS[round % 4], .threads = 3};
    uint64_t widths[MOST_WIDTHS];
    for (unsigned i = 0, count = edge_widths(&p, widths); i < count && !test_has_failed(); i++) {
      size_t mark = memory_mark();
      p.columns = widths[i];
      pick_layout(&seed, &p, 2000);
      value_pattern wild = below(&seed, 2) ? EDGE_VALUES : ANY_BITS;
      p.data = below(&seed, 3) ? make_terms(&seed, &p) : make_values(&seed, p.type, elements_of(&p), wild);
      check_same_bytes(on, p);
      release_to(mark);
    }
  }
}

TEST_ON_BOTH(LongRows, FloatBytesAreTheSameWhenManyShareARow) {
  uint64_t seed = 4;
  for (unsigned round = 0; round < 3; round++) {
    size_t mark = memory_mark();
    problem p = {.type = round ? PKM_F32 : PKM_F64, .op = round == 1 ? PKM_PROD : PKM_SUM, .rows = 1, .threads = 3};
    p.columns = longest_strip(&p) * (round < 2 ? 32768ULL : 77777) + 1;
    p.data = make_terms(&seed, &p);
    check_same_bytes(on, p);
    release_to(mark);
  }
}

static void check_running(backend on, problem p, const float *row, const float *expected) {
  p.type = PKM_F32;
  p.rows = 1;
  p.data = row;
  check_results(&p, solve(on, &p).running, (results){(void *)expected, NULL}, p.columns);
}

TEST_ON_BOTH(Arithmetic, NanIsTheIdentityUnlessPropagated) {
  const float row[] = {NAN, 2, NAN, 3};
  check_running(on, (problem){.op = PKM_SUM, .columns = 4}, row, (float[]){0, 2, 2, 5});
  check_running(on, (problem){.op = PKM_PROD, .columns = 4}, row, (float[]){1, 2, 2, 6});
  check_running(on, (problem){.op = PKM_SUM | PKM_PROPAGATE_NAN, .columns = 3}, row + 1, (float[]){2, NAN, NAN});
  check_running(on, (problem){.op = PKM_SUM, .columns = 3}, (float[]){INFINITY, -INFINITY, 1},
                (float[]){INFINITY, NAN, NAN});
}

TEST_ON_BOTH(Arithmetic, ACarryComesFirstAndStaysNanIfItIs) {
  const float row[] = {2, 3};
  check_running(on, (problem){.op = PKM_SUM, .columns = 2, .carry = {(float[]){10}}}, row, (float[]){12, 15});
  check_running(on, (problem){.op = PKM_PROD, .columns = 2, .carry = {(float[]){10}}}, row, (float[]){20, 60});
  check_running(on, (problem){.op = PKM_SUM, .columns = 2, .carry = {(float[]){NAN}}}, row, (float[]){NAN, NAN});
}

TEST_ON_BOTH(Arithmetic, TheCallersFloatingPointModeChangesNothingAndIsKept) {
  fenv_t before;
  CHECK(fegetenv(&before) == 0 && fesetround(FE_UPWARD) == 0);
#ifdef __x86_64__
  const unsigned flush_denormals = 0x8040;
  __builtin_ia32_ldmxcsr(__builtin_ia32_stmxcsr() | flush_denormals);
#endif
  static const float row[] = {0x1p-149F, 0x1p-149F, 1};
  static const float expected[] = {0x1p-149F, 0x1p-148F, 1};
  check_running(on, (problem){.op = PKM_SUM, .columns = 3}, row, expected);
  CHECK_EQUAL(fegetround(), FE_UPWARD);
  CHECK(fesetenv(&before) == 0);
}

TEST_ON_BOTH(Arithmetic, ASumOfNegativeZerosIsPositiveZeroEvenAfterSuchACarry) {
  enum { COLUMNS = 3000 };
  const pkm_type types[] = {PKM_F16, PKM_BF16, PKM_F32, PKM_F64};
  for (size_t i = 0; i < COUNT_OF(types); i++) {
    void *zeros = allocate(ON_CPU, COLUMNS * size_of(types[i]));
    for (uint64_t column = 0; column < COLUMNS; column++) put_number(types[i], zeros, column, -0.0);
    uint64_t carry = 0;
    problem p = {
        .type = types[i], .op = PKM_SUM, .rows = 1, .columns = COLUMNS, .data = zeros, .carry = {&carry, NULL}};
    put_number(result_type(&p), &carry, 0, -0.0);
    answer found = solve(on, &p);
    uint64_t bits = bits_at(result_type(&p), found.totals.values, 0);
    for (uint64_t column = 0; column < COLUMNS; column++)
      bits |= bits_at(result_type(&p), found.running.values, column);
    CHECK_EQUAL(bits, 0);
  }
}
