/* Dense results the plain way, on long doubles. No code is shared with the library. */
#include <math.h>
#include <stdlib.h>

#include "tests/dense/problem.h"

typedef struct {
  long double number; /* negated for max */
  int64_t column;     /* -1 for none */
} entry;

static entry make_entry(const problem *p, const void *data, uint64_t i, int64_t column) {
  long double number = number_at(p->type, data, i);
  if (isnan(number) && !(p->op & PKM_PROPAGATE_NAN)) column = -1;
  return (entry){p->op & PKM_MAX ? -number : number, column};
}

static int beats(entry a, entry b) {
  if (a.column < 0 || b.column < 0) return a.column >= 0;
  return isnan(a.number) ? !isnan(b.number) : a.number < b.number;
}

static int best_first(const void *left, const void *right) {
  entry a = *(const entry *)left;
  entry b = *(const entry *)right;
  if (beats(a, b) || beats(b, a)) return beats(a, b) ? -1 : 1;
  return (a.column > b.column) - (a.column < b.column);
}

static void put_entry(const problem *p, results out, uint64_t i, entry e) {
  out.columns[i] = e.column < 0 ? -1 : e.column;
  if (e.column >= 0) {
    put_number(p->type, out.values, i, e.number == 0 ? 0 : p->op & PKM_MAX ? -e.number : e.number);
  } else if (p->fill) {
    put_bits(p->type, out.values, i, bits_at(p->type, p->fill, 0));
  } else {
    put_number(p->type, out.values, i, NAN);
  }
}

static void sort_row(const problem *p, uint64_t row, pkm_range range, entry *entries, answer *out) {
  uint64_t count = range.end - range.begin;
  for (uint64_t i = 0; i < count; i++) {
    entries[i] = make_entry(p, p->data, row * pitch_of(p) + range.begin + i, (int64_t)(range.begin + i));
  }
  qsort(entries, count, sizeof *entries, best_first);
  for (unsigned i = 0; i < p->n; i++)
    put_entry(p, out->totals, row * p->n + i, i < count ? entries[i] : (entry){0, -1});
}

static void walk_row(const problem *p, uint64_t row, answer *out) {
  entry best = p->carry.values ? make_entry(p, p->carry.values, row, p->carry.columns[row]) : (entry){0, -1};
  for (uint64_t i = 0; i < p->columns; i++) {
    entry next = make_entry(p, p->data, row * pitch_of(p) + i, (int64_t)(p->first_column + i));
    if (beats(next, best)) best = next;
    put_entry(p, out->running, row * p->columns + i, best);
  }
  put_entry(p, out->totals, row, best);
}

static void add_up_row(const problem *p, uint64_t row, pkm_range range, answer *out) {
  const uint64_t not_a_time = 1ULL << 63;
  uint64_t total = p->carry.values ? bits_at(PKM_U64, p->carry.values, row) : (uint64_t)is_product(p->op);
  for (uint64_t i = range.begin; i < range.end; i++) {
    long double number = number_at(p->type, p->data, row * pitch_of(p) + i);
    if (isnan(number)) {
      if (p->op & PKM_PROPAGATE_NAN) total = not_a_time;
    } else if (p->type != PKM_TIME64 || total != not_a_time) {
      uint64_t term = number < 0 ? (uint64_t)(int64_t)number : (uint64_t)number;
      total = is_product(p->op) ? total * term : total + term;
    }
    if (!p->n) put_bits(PKM_U64, out->running.values, row * p->columns + i, total);
  }
  put_bits(PKM_U64, out->totals.values, row, total);
}

static results make_results(const problem *p, uint64_t count) {
  return (results){allocate(ON_CPU, count * 8), is_arithmetic(p->op) ? NULL : allocate(ON_CPU, count * 8)};
}

answer expected_answer(const problem *p) {
  answer out = {make_results(p, running_of(p)), make_results(p, totals_of(p))};
  pkm_range range = p->range ? *p->range : (pkm_range){0, p->columns};
  entry *entries = allocate(ON_CPU, p->columns * sizeof *entries);
  for (uint64_t row = 0; row < p->rows; row++) {
    if (is_arithmetic(p->op)) {
      add_up_row(p, row, range, &out);
    } else if (p->n) {
      sort_row(p, row, range, entries, &out);
    } else {
      walk_row(p, row, &out);
    }
  }
  return out;
}
