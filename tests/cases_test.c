/* Inputs that broke other libraries. Each runs for every type that holds its values, in both widths, under every
 * strategy, and also hidden among masked rows, which sends it through the tuned kernels. */
#include <math.h>
#include <string.h>

#include "tests/support/inputs.h"

#define LIST(type, ...) (const type[]){__VA_ARGS__}, COUNT_OF(((const type[]){__VA_ARGS__}))
#define VALUES(...) LIST(long double, __VA_ARGS__)
#define ROWS(...) LIST(int64_t, __VA_ARGS__)

enum { PADDED_ROWS = 66000, MANY_CELLS = 40000 };

static void check_rows(backend on, const scenario *s, const int64_t *rows) {
  size_t mark = memory_mark();
  result out = reduce(on, s);
  check_same(s, out, oracle(s));
  for (unsigned i = 0; i < s->n; i++) CHECK_EQUAL(out.rows[i], rows[i]);
  release_to(mark);
}

/* Returns whether the type holds the values. */
static int expect_as(backend on, pkm_type type, int op, const long double *numbers, size_t count, const int64_t *rows,
                     size_t n) {
  size_t mark = memory_mark();
  size_t room = count > PADDED_ROWS ? count : PADDED_ROWS;
  void *values = filled(ON_CPU, 0, room * size_of(type));
  uint8_t *valid = memset(filled(ON_CPU, 0, room), 1, count);
  int holds = 1;
  for (size_t i = 0; i < count; i++) holds &= put_number(type, values, i, numbers[i]);

  scenario s = {.type = type, .op = op, .n = (unsigned)n, .values = values, .index = {filled(ON_CPU, 0, room), PKM_U8}};
  for (unsigned way = 0; way < (size_of(type) == 8 ? 5U : 10U) && holds; way++) {
    s.wide = way / 5;
    s.strategy = (pkm_strategy)(way % 5 < 3 ? way % 5 : 0);
    s.rows = way % 5 < 3 ? count : room;
    s.valid = way % 5 < 3 ? NULL : valid;
    s.cells = way % 5 == 4 ? MANY_CELLS : 1;
    check_rows(on, &s, rows);
  }
  release_to(mark);
  return holds;
}

static void expect(backend on, int op, const long double *numbers, size_t count, const int64_t *rows, size_t n) {
  int types = 0;
  for (pkm_type type = PKM_F16; type <= PKM_TIME64; type++) types += expect_as(on, type, op, numbers, count, rows, n);
  CHECK(types > 0);
}

TEST_ON_BOTH(Cases, NegativeFloatsAreNotOrderedAsIntegers) { expect(on, PKM_MAX, VALUES(-3, -1, -7), ROWS(1)); }

TEST_ON_BOTH(Cases, OrderHoldsAcrossZero) {
  long double numbers[513];
  for (int i = 0; i < 513; i++) numbers[i] = i - 1;
  expect(on, PKM_MAX, numbers, 513, ROWS(512));
}

TEST_ON_BOTH(Cases, NegativeZeroIsNotTheLowestValue) {
  for (pkm_type type = PKM_F16; type <= PKM_F64; type++) {
    CHECK(expect_as(on, type, PKM_MAX, VALUES(lowest_of(type), -0.0L), ROWS(1)));
  }
}

TEST_ON_BOTH(Cases, TheTwoZerosAreEqual) {
  expect(on, PKM_MIN, VALUES(0.0L, -0.0L), ROWS(0));
  expect(on, PKM_MAX, VALUES(-0.0L, 0.0L), ROWS(0));
}

TEST_ON_BOTH(Cases, InfinityDoesNotLoseToAnEmptyCell) {
  expect(on, PKM_MIN, VALUES(INFINITY, INFINITY), ROWS(0));
  expect(on, PKM_MAX, VALUES(-INFINITY, -INFINITY), ROWS(0));
}

TEST_ON_BOTH(Cases, ATypesExtremesDoNotLoseToAnEmptyCell) {
  for (pkm_type type = PKM_F16; type <= PKM_TIME64; type++) {
    CHECK(expect_as(on, type, PKM_MIN, VALUES(highest_of(type)), ROWS(0)));
    CHECK(expect_as(on, type, PKM_MAX, VALUES(lowest_of(type)), ROWS(0)));
  }
}

TEST_ON_BOTH(Cases, OnlyNanLeavesTheCellEmpty) {
  for (int op = PKM_MIN; op <= PKM_LAST; op++) expect(on, op, VALUES(NAN, NAN), ROWS(-1));
}

TEST_ON_BOTH(Cases, ValueAndRowAgreeOnNan) {
  expect(on, PKM_MAX, VALUES(1, NAN, 3), ROWS(2));
  expect(on, PKM_MAX | PKM_PROPAGATE_NAN, VALUES(1, NAN, 3), ROWS(1));
}

TEST_ON_BOTH(Cases, APropagatedNatBeatsTheEarliestAndTheLatestTime) {
  CHECK(expect_as(on, PKM_TIME64, PKM_MAX | PKM_PROPAGATE_NAN, VALUES(INT64_MAX, -INT64_MAX, NAN), ROWS(2, 0, 1)));
  CHECK(expect_as(on, PKM_TIME64, PKM_MIN | PKM_PROPAGATE_NAN, VALUES(INT64_MAX, -INT64_MAX, NAN), ROWS(2, 1, 0)));
}

TEST_ON_BOTH(Cases, NanTakesNoPlaceInATopN) { expect(on, PKM_MIN, VALUES(NAN, INFINITY, 1), ROWS(2, 1, -1)); }

TEST_ON_BOTH(Cases, AMillionTiesGoToTheLowestRow) {
  enum { COUNT = 1000000 };
  long double *fives = allocate(ON_CPU, COUNT * sizeof *fives);
  for (size_t i = 0; i < COUNT; i++) fives[i] = 5;
  CHECK(expect_as(on, PKM_F32, PKM_MAX, fives, COUNT, ROWS(0)));
  CHECK(expect_as(on, PKM_I64, PKM_MIN, fives, COUNT, ROWS(0, 1)));
}

TEST_ON_BOTH(Cases, TiesInATopNAreListedByRisingRow) {
  expect(on, PKM_MIN, VALUES(NAN, 2, 1, 2, 1, NAN), ROWS(2, 4, 1, 3, -1));
  expect(on, PKM_MAX, VALUES(NAN, 2, 1, 2, 1, NAN), ROWS(1, 3, 2));
  expect(on, PKM_LAST, VALUES(NAN, 2, 1, 2, 1, NAN), ROWS(4, 3, 2));
}

TEST_ON_BOTH(Cases, Float64IsNotSqueezedInto32Bits) { expect(on, PKM_MIN, VALUES(1 + 0x1p-40L, 1), ROWS(1)); }

TEST_ON_BOTH(Cases, Int64IsNotComparedAsADouble) { expect(on, PKM_MAX, VALUES(0x1p53L, 0x1p53L + 1), ROWS(1)); }

/* Runs a max of three values, near these, for every signed type and strategy. */
static void expect_cells(backend on, const uint8_t *index, size_t count, const int64_t *rows, size_t cells) {
  const long double numbers[] = {-0.1L, -0.2L, -0.3L};
  for (unsigned way = 0; way < 3 * PKM_I64; way++) {
    scenario s = {.type = (pkm_type)(1 + way / 3), .op = PKM_MAX, .n = 1, .cells = cells, .rows = count};
    uint64_t values[3];
    for (size_t i = 0; i < 3; i++) put_number(s.type, values, i, numbers[i] * (is_float(s.type) ? 1 : 100));
    s.strategy = (pkm_strategy)(way % 3);
    s.values = values;
    s.index = (pkm_column){index, PKM_U8};
    result out = reduce(on, &s);
    check_same(&s, out, oracle(&s));
    for (size_t cell = 0; cell < cells; cell++) CHECK_EQUAL(out.rows[cell], rows[cell]);
  }
}

TEST_ON_BOTH(Cases, NoZeroFillBeatsNegatives) { expect_cells(on, LIST(uint8_t, 0, 1, 0), ROWS(0, 1)); }

TEST_ON_BOTH(Cases, AnEmptyGroupHasNoRow) { expect_cells(on, LIST(uint8_t, 0, 2), ROWS(0, -1, 1)); }

TEST_ON_BOTH(Cases, NoRowsLeaveEveryCellEmpty) { expect_cells(on, NULL, 0, ROWS(-1, -1, -1, -1)); }
