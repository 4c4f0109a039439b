/* More than 2^32 elements. They are zeros but for a few; the CPU's are never written, so they take no memory. */
#include <stdlib.h>

#include "tests/dense/problem.h"

#define LAST_COLUMN ((1ULL << 32) + 1)

static uint8_t *zeros(backend on, uint64_t count) {
  uint8_t *data = on == ON_GPU ? filled(on, 0, count) : calloc(count, 1);
  if (!data) abort();
  return data;
}

static void set(backend on, uint8_t *at, uint8_t value) { copy(on, at, &value, 1); }

static uint64_t get(backend on, const void *data, pkm_type type, uint64_t i) {
  return bits_at(type, download(on, (const char *)data + i * size_of(type), size_of(type)), 0);
}

static results reduce_bytes(backend on, const pkm_matrix *matrix, int op, unsigned n) {
  pkm_context context = plain_context(on);
  pkm_reduce_options options = {.size = sizeof options, .op = op, .n = n};
  results out = {filled(on, 9, matrix->rows * n * 8), is_arithmetic(op) ? NULL : filled(on, 9, matrix->rows * n * 8)};
  CHECK_OK(pkm_dense_reduce_workspace_bytes(&context, matrix, &options, &context.workspace_bytes, &last_error));
  context.workspace = allocate(on, context.workspace_bytes);
  CHECK_OK(pkm_dense_reduce(&context, matrix, &options, out.values, out.columns, &last_error));
  return out;
}

static pkm_matrix long_row(backend on) {
  uint8_t *data = zeros(on, LAST_COLUMN + 1);
  set(on, data + 5, 1);
  set(on, data + LAST_COLUMN - 1, 2);
  return (pkm_matrix){sizeof(pkm_matrix), data, PKM_U8, 1, LAST_COLUMN + 1, 0};
}

TEST_ON_BOTH(Huge, ColumnsPast32BitsKeepTheirNumbers) {
  pkm_matrix matrix = long_row(on);
  results best = reduce_bytes(on, &matrix, PKM_MAX, 1);
  CHECK_EQUAL(get(on, best.columns, PKM_I64, 0), LAST_COLUMN - 1);
  CHECK_EQUAL(get(on, best.values, PKM_U8, 0), 2);
  results top = reduce_bytes(on, &matrix, PKM_MAX, 3);
  const uint64_t expected[] = {LAST_COLUMN - 1, 5, 0};
  for (unsigned i = 0; i < 3; i++) CHECK_EQUAL(get(on, top.columns, PKM_I64, i), expected[i]);
  if (on == ON_CPU) free((void *)matrix.data);
}

TEST_ON_BOTH(Huge, RowsMayBeMoreThan32BitsApart) {
  pkm_matrix matrix = long_row(on);
  matrix.rows = 2;
  matrix.columns = 2;
  matrix.pitch = LAST_COLUMN - 1;
  CHECK_EQUAL(get(on, reduce_bytes(on, &matrix, PKM_SUM, 1).values, PKM_U64, 1), 2);
  CHECK_EQUAL(get(on, reduce_bytes(on, &matrix, PKM_MIN, 2).columns, PKM_I64, 2), 1);
  if (on == ON_CPU) free((void *)matrix.data);
}

TEST_ON_GPU(Huge, AScanWritesPast32BitsInOneRowOrInMany) {
  pkm_matrix matrix = long_row(on);
  uint8_t *values = allocate(on, matrix.columns);
  const uint64_t widths[] = {LAST_COLUMN + 1, 258};
  for (unsigned i = 0; i < COUNT_OF(widths); i++) {
    uint64_t skipped = (LAST_COLUMN + 1) % widths[i];
    pkm_matrix cut = {sizeof cut, (const uint8_t *)matrix.data + skipped, PKM_U8, matrix.columns / widths[i], widths[i],
                      0};
    pkm_context context = plain_context(on);
    pkm_scan_options options = {.size = sizeof options, .op = PKM_MAX, .total_columns = allocate(on, cut.rows * 8)};
    CHECK_OK(pkm_dense_scan_workspace_bytes(&context, &cut, &options, &context.workspace_bytes, &last_error));
    context.workspace = allocate(on, context.workspace_bytes);
    CHECK_OK(pkm_dense_scan(&context, &cut, &options, values + skipped, NULL, &last_error));
    CHECK_EQUAL(get(on, values, PKM_U8, LAST_COLUMN - 2), cut.rows == 1);
    CHECK_EQUAL(get(on, values, PKM_U8, LAST_COLUMN), 2);
    CHECK_EQUAL(get(on, options.total_columns, PKM_I64, cut.rows - 1), widths[i] - 2);
  }
  CHECK_EQUAL(get(on, reduce_bytes(on, &matrix, PKM_SUM, 1).values, PKM_U64, 0), 3);
}
