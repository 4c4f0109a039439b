#include <math.h>
#include <stdlib.h>

#include "tests/support/scenario.h"

typedef struct {
  long double rank; /* lower is better */
  uint64_t cell, row, element;
  int is_nan;
} candidate;

static int by_cell_then_merit(const void *left, const void *right) {
  const candidate *a = left;
  const candidate *b = right;
  if (a->cell != b->cell) return a->cell < b->cell ? -1 : 1;
  if (a->is_nan != b->is_nan) return a->is_nan ? -1 : 1;
  if (!a->is_nan && a->rank != b->rank) return a->rank < b->rank ? -1 : 1;
  return a->row < b->row ? -1 : 1;
}

/* -1 if the point is dropped. */
static int64_t pixel_of(pkm_axis axis, pkm_column column, uint64_t row) {
  int falls = axis.lo > axis.hi;
  if (falls) axis = (pkm_axis){axis.hi, axis.lo, axis.pixels, axis.scale};
  double x = (double)number_at(column.type, column.data, row);
  if (!(axis.lo <= x && x <= axis.hi) || axis.pixels == 0) return -1;
  if (axis.scale == PKM_LOG) {
    x = log10(x);
    axis.lo = log10(axis.lo);
    axis.hi = log10(axis.hi);
  }
  double s = axis.pixels / (axis.hi - axis.lo);
  volatile double t = -axis.lo * s;
  volatile double product = x * s;
  int64_t pixel = (int64_t)(product + t);
  if (pixel >= axis.pixels) pixel = axis.pixels - 1;
  return falls ? axis.pixels - 1 - pixel : pixel;
}

/* The last cell that begins at or before the row, if it has not ended. */
static int64_t segment_of(pkm_column offsets, uint64_t cells, uint64_t row) {
  uint64_t cell = 0;
  for (uint64_t step = cells ? 1ULL << (63 - __builtin_clzll(cells)) : 0; step; step /= 2) {
    if (cell + step <= cells && bits_at(offsets.type, offsets.data, cell + step) <= row) cell += step;
  }
  return cell < cells && bits_at(offsets.type, offsets.data, cell) <= row ? (int64_t)cell : -1;
}

int64_t oracle_cell(const scenario *s, uint64_t row, result *out) {
  unsigned features = features_of(s);
  if (s->valid && !s->valid[row]) return -1;
  uint64_t limit = !s->canvas ? s->cells / features : s->index.type ? s->canvas->categories : 1;
  if (s->offsets.type) {
    int64_t segment = segment_of(s->offsets, limit, s->first_row + row);
    return segment < 0 ? -1 : segment * features;
  }
  long double index = number_at(s->index.type, s->index.data, row);
  if (index < 0 || index >= (long double)limit) {
    int forgiven = s->out_of_range == PKM_SKIP || (s->out_of_range == PKM_SKIP_NEGATIVE && index < 0);
    if (!forgiven && out->out_of_range++ == 0) out->lowest_out_of_range = s->first_row + row;
    return -1;
  }
  if (!s->canvas) return (int64_t)index * features;
  int64_t x = pixel_of(s->canvas->x, s->x, row);
  int64_t y = pixel_of(s->canvas->y, s->y, row);
  return x < 0 || y < 0 ? -1 : ((y * s->canvas->x.pixels + x) * (int64_t)limit + (int64_t)index) * features;
}

static size_t list_candidates(const scenario *s, candidate *list, result *out) {
  unsigned features = features_of(s);
  int op = s->op & ~PKM_PROPAGATE_NAN;
  size_t count = 0;
  for (uint64_t row = 0; row < s->rows; row++) {
    int64_t cell = oracle_cell(s, row, out);
    for (unsigned feature = 0; feature < features && cell >= 0; feature++) {
      uint64_t element = row * features + feature;
      long double value = number_at(s->type, s->values, element);
      if (isnan(value) && op == s->op) continue;
      long double rank = op == PKM_MIN || op == PKM_MAX ? value : (long double)row;
      if (op == PKM_MAX || op == PKM_LAST) rank = -rank;
      list[count++] = (candidate){rank, (uint64_t)cell + feature, row, element, isnan(value) != 0};
    }
  }
  return count;
}

result oracle(const scenario *s) {
  uint64_t slots = s->cells * s->n;
  result out = {allocate(ON_CPU, slots * size_of(s->type)), allocate(ON_CPU, slots * sizeof(int64_t)), 0, 0,
                filled(ON_CPU, 0, s->cells * sizeof(uint64_t))};
  uint64_t missing = 0;
  put_number(s->type, &missing, 0, NAN);
  for (uint64_t slot = 0; slot < slots; slot++) {
    out.rows[slot] = -1;
    put_bits(s->type, out.values, slot, missing);
  }

  size_t mark = memory_mark();
  candidate *list = allocate(ON_CPU, s->rows * features_of(s) * sizeof *list);
  size_t count = list_candidates(s, list, &out);
  qsort(list, count, sizeof *list, by_cell_then_merit);
  for (size_t i = 0, rank = 0; i < count; i++) {
    rank = i > 0 && list[i].cell == list[i - 1].cell ? rank + 1 : 0;
    out.counts[list[i].cell]++;
    if (rank >= s->n) continue;
    uint64_t slot = list[i].cell * s->n + rank;
    int loses_its_sign = s->op != PKM_FIRST && s->op != PKM_LAST && list[i].rank == 0;
    out.rows[slot] = (int64_t)(s->first_row + list[i].row);
    if (!list[i].is_nan)
      put_bits(s->type, out.values, slot, loses_its_sign ? 0 : bits_at(s->type, s->values, list[i].element));
  }
  release_to(mark);
  return out;
}
