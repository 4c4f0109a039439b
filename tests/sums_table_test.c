/* The calls on tables of counts and sums: their defaults, limits and refusals. test_sums_tables.py checks their
 * arithmetic on random words. */
#include <fenv.h>
#include <math.h>
#include <packmin/request.h>
#include <string.h>

#include "tests/support/memory.h"
#include "tests/support/random.h"

#define ONE (1LL << 51) /* 1.0, in digit 4 of an f32 table */

static backend device;
static pkm_context context;
static pkm_error error;

static void start(backend on) {
  device = on;
  context = (pkm_context){.size = sizeof context, .device = on == ON_GPU ? PKM_CUDA : PKM_CPU, .workspace_bytes = 16};
  context.workspace = filled(on, 0xEE, context.workspace_bytes);
  context.report = filled(on, 0, sizeof(pkm_report));
}

static pkm_status finished(pkm_status status) { return status ? status : pkm_finish(&context, &error); }

#define MERGE(sums, other) finished(pkm_merge_sums(&context, &(sums), &(other), &error))
#define CARRY(sums) finished(pkm_carry_sums(&context, &(sums), &error))
#define DECODE(sums, result) finished(pkm_decode_sums(&context, &(sums), &(result), &error))
#define SUCCEEDS(call) CHECK_EQUAL(call, PKM_OK)
#define REFUSES(call, text) (CHECK_EQUAL(call, PKM_BAD_ARGUMENT), CHECK_CONTAINS(error.message, text))

static size_t bytes_of(pkm_sums sums) {
  size_t bytes = 0;
  SUCCEEDS(pkm_sums_bytes(&sums, &bytes, &error));
  return bytes;
}

/* With a copy of `words`, or with zeros. */
static pkm_sums with_words(pkm_sums sums, const void *words) {
  sums.size = sizeof sums;
  sums.words = words ? upload(device, words, bytes_of(sums)) : filled(device, 0, bytes_of(sums));
  return sums;
}

static int holds(const void *data, const void *expected, size_t bytes) {
  return memcmp(download(device, data, bytes), expected, bytes) == 0;
}

static pkm_result room_for(size_t cells) {
  return (pkm_result){.size = sizeof(pkm_result), .values = filled(device, 0xEE, 8 * cells)};
}

TEST(SumsTable, ItsSizeFollowsItsOpAndItsDigits) {
  const size_t size = sizeof(pkm_sums);
  CHECK_EQUAL(bytes_of((pkm_sums){size, NULL, 10, PKM_F64, PKM_COUNT, 0, 0, PKM_PLANES, 0}), 80);
  CHECK_EQUAL(bytes_of((pkm_sums){size, NULL, 10, PKM_F16, PKM_SUM, 0, 0, PKM_PLANES, 0}), 80 * 13);
  CHECK_EQUAL(bytes_of((pkm_sums){size, NULL, 10, PKM_U8, PKM_MEAN, 0, 0, PKM_PLANES, 0}), 80 * 5);
  CHECK_EQUAL(bytes_of((pkm_sums){size, NULL, 10, PKM_F64, PKM_STD, 30, 4, PKM_PLANES, 0}), 80 * 14);
  CHECK_EQUAL(bytes_of((pkm_sums){size, NULL, 10, PKM_F32, PKM_SUM, 0, 0, PKM_SUM_CELLS, 0}), 10 * sizeof(pkm_sum_f32));
  CHECK_EQUAL(bytes_of((pkm_sums){size, NULL, 10, PKM_F64, PKM_SUM, 0, 0, PKM_SUM_CELLS, 0}), 10 * sizeof(pkm_sum_f64));
}

TEST_ON_BOTH(SumsTable, ClearingZeroesItsWordsAndNoOthers) {
  start(on);
  const int64_t expected[6] = {[5] = -1};
  pkm_sums sums = {sizeof sums, filled(on, 0xFF, sizeof expected), 1, PKM_I32, PKM_VAR, 0, 1, PKM_PLANES, 0};
  SUCCEEDS(pkm_clear_sums(&context, &sums, &error));
  CHECK(holds(sums.words, expected, sizeof expected));
}

TEST_ON_BOTH(SumsTable, OneWithNoCellsNeedsNoArrays) {
  start(on);
  pkm_sums sums = {.size = sizeof sums, .type = PKM_F32, .op = PKM_STD};
  pkm_result nowhere = {.size = sizeof nowhere};
  SUCCEEDS(pkm_clear_sums(&context, &sums, &error));
  SUCCEEDS(MERGE(sums, sums));
  SUCCEEDS(CARRY(sums));
  SUCCEEDS(DECODE(sums, nowhere));
}

TEST_ON_BOTH(SumsTable, EachOpHasItsDefaultTypeAndFill) {
  start(on);
  /* An empty cell, and one of the integers 1 and 5. */
  const int64_t words[] = {0, 2, 0, 0, 0, 6, 0, 26, 0, 0};
  const struct {
    pkm_type type;
    int op;
    const void *expected;
    size_t bytes;
  } cases[] = {
      {PKM_NO_TYPE, PKM_COUNT, (int64_t[]){0, 2}, 16},
      {PKM_F32, PKM_ANY, (uint8_t[]){0, 1, 0xEE}, 3},
      {PKM_I8, PKM_SUM, (int64_t[]){0, 6}, 16},
      {PKM_U8, PKM_MEAN, (double[]){NAN, 3}, 16},
      {PKM_I64, PKM_VAR, (double[]){NAN, 4}, 16},
      {PKM_U32, PKM_STD, (double[]){NAN, 2}, 16},
      {PKM_TIME64, PKM_SUM, (int64_t[]){0, 6}, 16},
      {PKM_TIME64, PKM_MEAN, (int64_t[]){INT64_MIN, 3}, 16},
      {PKM_TIME64, PKM_VAR, (double[]){NAN, 4}, 16},
      {PKM_TIME64, PKM_STD, (int64_t[]){INT64_MIN, 2}, 16},
      {PKM_F16, PKM_MEAN, (uint16_t[]){0x7E00, 0, 0xEEEE}, 6},
      {PKM_BF16, PKM_VAR, (uint16_t[]){0x7FC0, 0, 0xEEEE}, 6},
  };
  for (unsigned i = 0; i < COUNT_OF(cases); i++) {
    note("case %u", i);
    pkm_sums sums =
        with_words((pkm_sums){.cells = 2, .type = cases[i].type, .op = cases[i].op, .digits = i > 1}, words);
    pkm_result out = room_for(2);
    SUCCEEDS(DECODE(sums, out));
    CHECK(holds(out.values, cases[i].expected, cases[i].bytes));
  }
}

TEST_ON_BOTH(SumsTable, AnIntegerSumKeepsItsSignednessAndNamesTheLowestCellThatOverflows) {
  start(on);
  enum { CELLS = 300000, LOWEST = 123457 };
  int64_t *words = filled(ON_CPU, 0, sizeof *words * 4 * CELLS);
  for (size_t i = LOWEST; i < CELLS; i += 1000) words[(size_t)3 * CELLS + i] = 1LL << 31;
  words[(size_t)3 * CELLS - 1] = 7;
  pkm_sums sums = with_words((pkm_sums){.cells = CELLS, .type = PKM_I64, .op = PKM_SUM, .digits = 2}, words);
  pkm_result out = room_for(CELLS);
  CHECK_EQUAL(DECODE(sums, out), PKM_OVERFLOW);
  CHECK_EQUAL(error.lowest_row, LOWEST);
  const uint64_t *values = download(on, out.values, sizeof *values * CELLS);
  CHECK(values[LOWEST] == 0 && values[CELLS - 1] == 7);
  sums.type = PKM_U64;
  SUCCEEDS(DECODE(sums, out));
  CHECK(holds((uint64_t *)out.values + LOWEST, &(uint64_t){1ULL << 63}, 8));
}

TEST(SumsTable, AStdIsTheSameInEveryRoundingMode) {
  start(ON_CPU);
  enum { CELLS = 500 };
  int64_t words[5][CELLS] = {{0}};
  double expected[CELLS];
  uint64_t seed = 1;
  for (int i = 0; i < CELLS; i++) {
    words[0][i] = 1;
    words[3][i] = (int64_t)below(&seed, 1ULL << 53);
    expected[i] = sqrt((double)words[3][i]);
  }
  pkm_sums sums = with_words((pkm_sums){.cells = CELLS, .type = PKM_I32, .op = PKM_STD, .digits = 1}, words);
  pkm_result out = room_for(CELLS);
  const int modes[] = {FE_UPWARD, FE_DOWNWARD, FE_TOWARDZERO, FE_TONEAREST};
  for (unsigned i = 0; i < COUNT_OF(modes); i++) {
    CHECK_EQUAL(fesetround(modes[i]), 0);
    SUCCEEDS(DECODE(sums, out));
    CHECK(holds(out.values, expected, sizeof expected));
  }
}

TEST_ON_BOTH(SumsTable, EqualSumsAreCarriedToEqualBytesWithZerosAboveThem) {
  start(on);
  const int64_t one_way[] = {7, 5LL << 21, -5, 0, 0};
  const int64_t another[] = {1, 1LL << 41, (1LL << 32) - 5, (1LL << 32) - 1, -1};
  const int64_t carried[] = {1, 1LL << 21, -5, 0, 0};
  for (int i = 0; i < 2; i++) {
    pkm_sums sums =
        with_words((pkm_sums){.cells = 1, .type = PKM_F32, .op = PKM_SUM, .digits = 3}, i ? one_way : another);
    SUCCEEDS(CARRY(sums));
    CHECK(holds(sums.words, carried, sizeof carried));
  }
  for (int op = PKM_COUNT; op <= PKM_ANY; op += PKM_ANY - PKM_COUNT) {
    pkm_sums counts = with_words((pkm_sums){.cells = 2, .op = op}, (int64_t[]){0, 7});
    SUCCEEDS(MERGE(counts, counts));
    SUCCEEDS(CARRY(counts));
    CHECK(holds(counts.words, (int64_t[]){0, op == PKM_ANY ? 1 : 14}, 16));
  }
}

TEST_ON_BOTH(SumsTable, ACellThatWouldOverflowIsNamedAndLeftAsItWas) {
  start(on);
  const int full_planes[] = {0, 3, 7}; /* the count, and the top digits of the sum and of the squares */
  for (unsigned i = 0; i < 5; i++) {
    int plane = full_planes[(i + 1) / 2];
    note("plane %d", plane);
    int64_t words[8][2];
    for (int k = 0; k < 8; k++) words[k][0] = words[k][1] = k == 1 ? 0 : 1LL << 40;
    words[plane][1] = i % 2 ? INT64_MIN : INT64_MAX;
    pkm_sums sums = with_words((pkm_sums){.cells = 2, .type = PKM_I64, .op = PKM_VAR, .digits = 2}, words);
    CHECK_EQUAL(MERGE(sums, sums), PKM_OVERFLOW);
    CHECK_EQUAL(error.lowest_row, 1);
    CHECK_CONTAINS(error.message, "merge or carry overflows, first in cell 1");
    for (int k = 0; k < 8; k++) words[k][0] *= 2;
    CHECK(holds(sums.words, words, sizeof words));
    if (plane == 0) continue;
    CHECK_EQUAL(CARRY(sums), PKM_OVERFLOW);
    const int64_t (*after)[2] = (const int64_t (*)[2])download(on, sums.words, sizeof words);
    for (int k = 0; k < 8; k++) CHECK_EQUAL(after[k][1], words[k][1]);
  }
}

TEST_ON_BOTH(SumsTable, MergingAgainAndAgainNeverFillsTheFieldOfAnInfinity) {
  start(on);
  pkm_sums sums = with_words((pkm_sums){.cells = 1, .type = PKM_F32, .op = PKM_SUM, .digits = 1}, (int64_t[]){1, 1, 0});
  for (int i = 0; i < 21; i++) SUCCEEDS(MERGE(sums, sums));
  pkm_result out = room_for(1);
  SUCCEEDS(DECODE(sums, out));
  CHECK(holds(out.values, &(float){INFINITY}, sizeof(float)));
}

enum { HEADER_CELLS = 40 };

/* Mostly of one size, so that words overflow. The first cells stay empty, or get a NaN, a zero or an infinity alone. */
static void fill_header_cells(uint64_t seed, pkm_sum_f32 *singles, pkm_sum_f64 *doubles) {
  const float alone[] = {NAN, 0, -INFINITY};
  for (unsigned i = 0; i < 30000; i++) {
    uint64_t cell = i < 3 ? 1 + i : 4 + below(&seed, HEADER_CELLS - 4);
    int exponent = below(&seed, 50) ? (int)cell - 35 : -(int)below(&seed, 150);
    double value = i < 3 ? alone[i] : ldexp((double)below(&seed, 1ULL << 53) - (cell % 2 ? 0x1p53 : 0x1p50), exponent);
    pkm_add_f32(&singles[cell], (float)value);
    pkm_add_f64(&doubles[cell], value);
  }
}

TEST_ON_BOTH(SumsTable, TheHeadersCellsMergeAndDecodeAsTheHeaderDoesIt) {
  start(on);
  pkm_sum_f32 singles[2][HEADER_CELLS] = {0};
  pkm_sum_f64 doubles[2][HEADER_CELLS] = {0};
  pkm_sums tables[2][2];
  for (unsigned i = 0; i < 2; i++) {
    fill_header_cells(i, singles[i], doubles[i]);
    pkm_sums sums = {.cells = HEADER_CELLS, .type = PKM_F32, .op = PKM_SUM, .layout = PKM_SUM_CELLS};
    tables[0][i] = with_words(sums, singles[i]);
    sums.type = PKM_F64;
    tables[1][i] = with_words(sums, doubles[i]);
  }
  float single_totals[HEADER_CELLS];
  double double_totals[HEADER_CELLS];
  for (int i = 0; i < HEADER_CELLS; i++) {
    pkm_merge_sum_f32(&singles[0][i], &singles[1][i]);
    pkm_merge_sum_f64(&doubles[0][i], &doubles[1][i]);
    single_totals[i] = pkm_total_f32(&singles[0][i]);
    double_totals[i] = pkm_total_f64(&doubles[0][i]);
  }
  for (int is_f64 = 0; is_f64 < 2; is_f64++) {
    pkm_sums sums = tables[is_f64][0];
    SUCCEEDS(MERGE(sums, tables[is_f64][1]));
    CHECK(holds(sums.words, is_f64 ? (void *)doubles : (void *)singles, bytes_of(sums)));
    for (int is_carried = 0; is_carried < 2; is_carried++) {
      pkm_result out = room_for(HEADER_CELLS);
      if (is_carried) SUCCEEDS(CARRY(sums));
      SUCCEEDS(DECODE(sums, out));
      CHECK(is_f64 ? holds(out.values, double_totals, sizeof double_totals)
                   : holds(out.values, single_totals, sizeof single_totals));
    }
  }
}

TEST_ON_BOTH(SumsTable, TheHeadersCellsTellEmptyFromZeroAndMayPropagateNanOrWiden) {
  start(on);
  pkm_sum_f32 cells[4] = {0};
  pkm_add_f32(&cells[1], NAN);
  pkm_add_f32(&cells[2], 0);
  pkm_add_f32(&cells[3], 1);
  pkm_add_f32(&cells[3], 0x1p-40F);
  pkm_sums sums = with_words((pkm_sums){.cells = 4, .type = PKM_F32, .op = PKM_SUM, .layout = PKM_SUM_CELLS}, cells);
  pkm_result out = room_for(4);
  out.type = PKM_F64;
  out.fill = &(double){-7};
  SUCCEEDS(DECODE(sums, out));
  CHECK(holds(out.values, (double[]){-7, -7, 0, 1 + 0x1p-40}, 32));
  sums.op |= PKM_PROPAGATE_NAN;
  SUCCEEDS(MERGE(sums, sums));
  SUCCEEDS(DECODE(sums, out));
  CHECK(holds(out.values, (double[]){-7, NAN, 0, 2 + 0x1p-39}, 32));
}

TEST_ON_BOTH(SumsTable, NeitherOfTheTopTwoWordsOfAHeadersCellWraps) {
  start(on);
  for (int k = 9; k <= 10; k++) {
    int64_t words[12] = {[4] = ONE};
    words[k] = 1LL << 62;
    pkm_sums sums = with_words((pkm_sums){.cells = 1, .type = PKM_F32, .op = PKM_SUM, .layout = PKM_SUM_CELLS}, words);
    CHECK_EQUAL(MERGE(sums, sums), PKM_OVERFLOW);
    CHECK(holds(sums.words, words, sizeof words));
  }
}

static void check_fit(pkm_column values, uint64_t rows, uint32_t features, const uint8_t *valid, uint32_t first,
                      uint32_t count) {
  uint32_t found[2] = {99, 99};
  SUCCEEDS(pkm_fit_sums(&context, values, rows, features, upload(device, valid, rows), found, found + 1, &error));
  CHECK_EQUAL(found[0], first);
  CHECK_EQUAL(found[1], count);
}

TEST_ON_BOTH(SumsTable, FittingGivesTheDigitsOfFiniteValuesInValidRowsAndTwoForCarries) {
  start(on);
  const float values[] = {0, NAN, INFINITY, -0.0F, 1, -2, 0x1p-149F, 0x1p127F};
  pkm_column column = {upload(on, values, sizeof values), PKM_F32};
  check_fit(column, 0, 0, NULL, 4, 1);
  check_fit(column, 4, 0, NULL, 4, 1);
  check_fit((pkm_column){column.data, PKM_F64}, 0, 1, NULL, 31, 1);
  check_fit((pkm_column){column.data, PKM_I32}, 1, 1, NULL, 0, 1);
  check_fit(column, 3, 2, NULL, 4, 3);
  check_fit(column, 7, 1, NULL, 0, 7);
  check_fit(column, 4, 2, NULL, 0, 11);
  check_fit(column, 4, 2, (uint8_t[]){1, 1, 1, 0}, 4, 3);
  check_fit((pkm_column){upload(on, &(double){1}, 8), PKM_F64}, 1, 1, NULL, 31, 4);
  check_fit((pkm_column){column.data, PKM_I64}, 4, 1, NULL, 0, 4);
}

/* NOLINTBEGIN(clang-analyzer-optin.core.EnumCastOutOfRange) */
TEST(SumsTable, ABadDescriptionIsRefusedByName) {
  const struct {
    pkm_sums sums;
    const char *message;
  } cases[] = {
      {{.type = PKM_F32, .op = PKM_MAX}, "sums.op is 1, which is not an operation that accumulates"},
      {{.op = PKM_ANY | PKM_PROPAGATE_NAN}, "count and any cannot propagate NaN"},
      {{.op = PKM_MEAN}, "need values"},
      {{.op = PKM_COUNT, .reserved = 1}, "sums.reserved is 1"},
      {{.type = (pkm_type)14, .op = PKM_COUNT}, "sums.type is 14"},
      {{.op = PKM_COUNT, .digits = 1}, "only counts"},
      {{.type = PKM_F32, .op = PKM_SUM, .first_digit = 2}, "first_digit is 2, but digits is 0"},
      {{.type = PKM_F32, .op = PKM_SUM, .first_digit = 9, .digits = 3}, "only digits 0 to 10"},
      {{.type = PKM_I32, .op = PKM_SUM, .first_digit = UINT32_MAX, .digits = 2}, "only digits 0 to 2"},
      {{.type = PKM_F32, .op = PKM_SUM, .layout = (pkm_sums_layout)2}, "sums.layout is 2"},
      {{.type = PKM_F32, .op = PKM_MEAN, .layout = PKM_SUM_CELLS}, "must be PKM_SUM"},
      {{.type = PKM_F16, .op = PKM_SUM, .layout = PKM_SUM_CELLS}, "must be PKM_F32 or PKM_F64"},
      {{.type = PKM_F32, .op = PKM_SUM, .digits = 4, .layout = PKM_SUM_CELLS}, "have all 11"},
      {{.cells = 1ULL << 54, .type = PKM_F64, .op = PKM_SUM}, "size overflows"},
      {{.cells = 1, .op = PKM_COUNT}, "sums.words is NULL"},
  };
  for (unsigned i = 0; i < COUNT_OF(cases); i++) {
    pkm_sums sums = cases[i].sums;
    sums.size = sizeof sums;
    REFUSES(pkm_clear_sums(NULL, &sums, &error), cases[i].message);
  }
  REFUSES(pkm_carry_sums(NULL, NULL, &error), "sums is NULL");
  REFUSES(pkm_sums_bytes(&(pkm_sums){.size = sizeof(pkm_sums), .op = PKM_ANY}, NULL, &error), "bytes is NULL");
}

TEST(SumsTable, NoMixOfANewOpWithAnotherIsAnOp) {
  const int ops[] = {PKM_COUNT, PKM_ANY, PKM_MEAN, PKM_VAR, PKM_STD, PKM_SUM, PKM_PROD, PKM_MAX, PKM_FIRST, PKM_LAST};
  size_t bytes;
  for (unsigned i = 0; ops[i] != PKM_SUM; i++) {
    for (unsigned j = i + 1; j < COUNT_OF(ops); j++) {
      pkm_sums sums = {.size = sizeof sums, .type = PKM_F32, .op = ops[i] | ops[j]};
      REFUSES(pkm_sums_bytes(&sums, &bytes, &error), "not an operation");
    }
  }
}

TEST(SumsTable, AGpusReportAndWorkspaceMayOverlapNoArray) {
  start(ON_CPU);
  uint32_t digit;
  pkm_sums sums = with_words((pkm_sums){.cells = 8, .op = PKM_COUNT}, NULL);
  pkm_result out = room_for(8);
  context.device = PKM_CUDA;
  context.report = context.workspace = sums.words;
  REFUSES(MERGE(sums, sums), "context.report overlaps sums.words");
  REFUSES(CARRY(sums), "context.report overlaps sums.words");
  REFUSES(DECODE(sums, out), "context.report overlaps sums.words");
  REFUSES(pkm_fit_sums(&context, (pkm_column){sums.words, PKM_F32}, 1, 1, NULL, &digit, &digit, &error),
          "context.workspace overlaps values");
}

TEST(SumsTable, ABadResultIsRefusedByName) {
  start(ON_CPU);
  int64_t room;
  const struct {
    pkm_type type;
    int op;
    pkm_result result;
    const char *message;
  } cases[] = {
      {PKM_F32, PKM_SUM, {.values = NULL}, "result.values is NULL"},
      {PKM_F32, PKM_SUM, {.values = &room, .rows = &room}, "only a selection has rows"},
      {PKM_F32, PKM_MEAN, {.values = &room, .ddof = 1}, "only var and std"},
      {PKM_F32, PKM_SUM, {.values = &room, .type = (pkm_type)99}, "result.type is 99"},
      {PKM_F32, PKM_SUM, {.values = &room, .type = PKM_I64}, "only a count or a sum of integers"},
      {PKM_I32, PKM_MEAN, {.values = &room, .type = PKM_I32}, "only a count or a sum of integers"},
      {PKM_TIME64, PKM_SUM, {.values = &room, .type = PKM_I64}, "only a count or a sum of integers"},
      {PKM_TIME64, PKM_VAR, {.values = &room, .type = PKM_TIME64}, "only a sum, mean or std of times"},
      {PKM_TIME64, PKM_COUNT, {.values = &room, .type = PKM_TIME64}, "only a sum, mean or std of times"},
  };
  for (unsigned i = 0; i < COUNT_OF(cases); i++) {
    pkm_sums sums = with_words((pkm_sums){.cells = 1, .type = cases[i].type, .op = cases[i].op}, NULL);
    pkm_result out = cases[i].result;
    out.size = sizeof out;
    REFUSES(DECODE(sums, out), cases[i].message);
  }
  pkm_sums sums = with_words((pkm_sums){.cells = 1, .op = PKM_COUNT}, NULL);
  pkm_result in_place = {.size = sizeof in_place, .values = sums.words};
  REFUSES(DECODE(sums, in_place), "overlaps");
}
/* NOLINTEND(clang-analyzer-optin.core.EnumCastOutOfRange) */

TEST(SumsTable, TablesThatDoNotMatchAreNotMerged) {
  start(ON_CPU);
  const pkm_sums sums = with_words((pkm_sums){.cells = 2, .type = PKM_F32, .op = PKM_SUM, .digits = 5}, NULL);
  pkm_sums other = with_words((pkm_sums){.cells = 1, .type = PKM_F32, .op = PKM_SUM}, NULL);
  REFUSES(MERGE(sums, other), "differ in cells");
  other = with_words((pkm_sums){.cells = 2, .type = PKM_F16, .op = PKM_MEAN, .layout = PKM_PLANES}, NULL);
  REFUSES(MERGE(sums, other), "differ in type");
  other.type = PKM_F32;
  REFUSES(MERGE(sums, other), "differ in op");
  other.op = PKM_SUM;
  CHECK_EQUAL(MERGE(sums, other), PKM_NEEDS_DIGITS);
  CHECK_CONTAINS(error.message, "other has digits 0 to 10, but sums has only 0 to 4");
  other.layout = PKM_SUM_CELLS;
  REFUSES(MERGE(sums, other), "differ in layout");
  other = sums;
  other.digits = 4;
  REFUSES(MERGE(sums, other), "overlap");
}

TEST(SumsTable, AGpuNeedsAReportForWhatMayOverflowAndAWorkspaceToFit) {
  start(ON_CPU);
  context = (pkm_context){.size = sizeof context, .device = PKM_CUDA};
  pkm_sums sums = with_words((pkm_sums){.cells = 1, .type = PKM_TIME64, .op = PKM_STD}, NULL);
  pkm_result out = room_for(1);
  REFUSES(MERGE(sums, sums), "context.report is NULL");
  REFUSES(CARRY(sums), "context.report is NULL");
  REFUSES(DECODE(sums, out), "context.report is NULL");
  sums.op = PKM_SUM;
  REFUSES(DECODE(sums, out), "context.report is NULL");
  sums.op = PKM_COUNT;
  out.type = PKM_U32;
  REFUSES(DECODE(sums, out), "context.report is NULL");

  uint32_t digit;
  pkm_column values = {out.values, PKM_F32};
  REFUSES(pkm_fit_sums(&context, values, 1, 1, NULL, &digit, &digit, &error), "needs 16");
  REFUSES(pkm_fit_sums(NULL, values, 1, 1, NULL, &digit, NULL, &error), "digits is NULL");
  REFUSES(pkm_fit_sums(NULL, values, 1ULL << 62, 4, NULL, &digit, &digit, &error), "overflows");
}
