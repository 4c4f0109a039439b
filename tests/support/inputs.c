#include "tests/support/inputs.h"

#include <math.h>

const int EVERY_OP[6] = {
    PKM_MIN, PKM_MAX, PKM_FIRST, PKM_LAST, PKM_MIN | PKM_PROPAGATE_NAN, PKM_MAX | PKM_PROPAGATE_NAN};

int op_suits(int op, pkm_type type) { return type != PKM_NO_TYPE || op == PKM_FIRST || op == PKM_LAST; }

const void *make_values(uint64_t *seed, pkm_type type, uint64_t count, value_pattern pattern) {
  if (type == PKM_NO_TYPE) return NULL;
  void *values = allocate(ON_CPU, count * size_of(type));
  uint64_t sign = 1ULL << (8 * size_of(type) - 1);
  /* As bits: both zeros, denormals, NaNs with payloads and the integers' extremes. */
  uint64_t edges[16] = {0, 1, 2, sign, sign + 1, sign - 1, sign - 2, ~0ULL, ~1ULL};
  const long double numbers[] = {INFINITY, -INFINITY, NAN, lowest_of(type), highest_of(type), 1, -1};
  for (size_t i = 0; i < COUNT_OF(numbers); i++) put_number(type, &edges[9 + i], 0, numbers[i]);

  for (uint64_t i = 0; i < count; i++) {
    uint64_t bits = next_random(seed);
    if (pattern == EDGE_VALUES) bits = edges[bits % COUNT_OF(edges)];
    if (pattern == FEW_VALUES) bits = sign / 2 + bits % 3;
    if (pattern == FALLING) bits = sign / 2 - i;
    if (pattern == NARROW_BAND) bits = sign / 2 + bits % 5000;
    put_bits(type, values, i, bits);
  }
  return values;
}

pkm_column make_index(uint64_t *seed, pkm_type type, uint64_t count, uint64_t limit, index_pattern pattern) {
  void *index = allocate(ON_CPU, count * size_of(type));
  if ((long double)limit > highest_of(type)) limit = (uint64_t)highest_of(type) + 1;
  for (uint64_t i = 0; i < count; i++) {
    uint64_t cell = below(seed, limit);
    if (pattern == HOT) cell >>= below(seed, 24);
    if (pattern == SORTED) cell = i * limit / count;
    if (pattern == SPARSE && cell % 3) cell -= cell % 3;
    put_bits(type, index, i, cell);
  }
  return (pkm_column){index, type};
}

void add_out_of_range(uint64_t *seed, pkm_column index, uint64_t count, uint64_t limit) {
  const long double wrong[] = {-1, (long double)limit, 0x1p32L, lowest_of(index.type), highest_of(index.type)};
  for (uint64_t i = 0; i < count; i++) {
    if (below(seed, 50) == 0) put_number(index.type, (void *)index.data, i, wrong[below(seed, COUNT_OF(wrong))]);
  }
}

const uint8_t *make_mask(uint64_t *seed, uint64_t count) {
  uint8_t *valid = allocate(ON_CPU, count);
  for (uint64_t i = 0; i < count; i++) valid[i] = (uint8_t)(below(seed, 4) * 64);
  return valid;
}

void move_to_points(scenario *s) {
  pkm_canvas *canvas = allocate(ON_CPU, sizeof *canvas);
  uint32_t height = (uint32_t)(s->cells / features_of(s) / LINE);
  *canvas = (pkm_canvas){sizeof *canvas, {0, WIDTH, WIDTH, PKM_LINEAR}, {0, height, height, PKM_LINEAR}, CATEGORIES};
  float *x = allocate(ON_CPU, s->rows * sizeof *x);
  double *y = allocate(ON_CPU, s->rows * sizeof *y);
  int32_t *index = (int32_t *)s->index.data;
  for (uint64_t i = 0; i < s->rows; i++) {
    int32_t column = index[i] / CATEGORIES % WIDTH;
    int32_t line = index[i] / LINE;
    x[i] = i % 101 ? (float)column + 0.5F : -1;
    y[i] = line + 0.5;
    index[i] %= CATEGORIES;
  }
  s->canvas = canvas;
  s->x = (pkm_column){x, PKM_F32};
  s->y = (pkm_column){y, PKM_F64};
}

void move_to_offsets(scenario *s, pkm_type type) {
  uint64_t cells = s->cells / features_of(s);
  uint64_t spare = s->rows < 100 ? s->rows / 10 : 10;
  uint64_t *lengths = filled(ON_CPU, 0, (cells + 1) * sizeof *lengths);
  for (uint64_t i = spare; i < s->rows - spare; i++) lengths[((const int32_t *)s->index.data)[i]]++;
  void *offsets = allocate(ON_CPU, (cells + 1) * size_of(type));
  uint64_t highest = (uint64_t)highest_of(type);
  for (uint64_t cell = 0, row = s->first_row + spare; cell <= cells; row += lengths[cell++])
    put_bits(type, offsets, cell, row < highest ? row : highest);
  s->index = (pkm_column){NULL, PKM_NO_TYPE};
  s->offsets = (pkm_column){offsets, type};
}

void fill_scatter(uint64_t *seed, scenario *s) {
  uint64_t features = features_of(s);
  s->wide = below(seed, 3) == 0;
  uint64_t row_limit = s->wide || size_of(s->type) == 8 ? INT64_MAX : UINT32_MAX;
  const uint64_t first_rows[] = {0, 0, 1000, row_limit / 2, row_limit - s->rows};
  s->first_row = first_rows[below(seed, COUNT_OF(first_rows))];
  s->skew = (unsigned)below(seed, 4);
  s->values = make_values(seed, s->type, s->rows * features, (value_pattern)below(seed, VALUE_PATTERNS));
  s->valid = below(seed, 4) ? NULL : make_mask(seed, s->rows);
  pkm_type index_type = (pkm_type)(PKM_I8 + below(seed, 8));
  s->index = make_index(seed, index_type, s->rows, s->cells / features, (index_pattern)below(seed, INDEX_PATTERNS));
  s->out_of_range = (pkm_out_of_range)below(seed, 3);
  if (below(seed, 3) == 0) add_out_of_range(seed, s->index, s->rows, s->cells / features);
}
