#include "python/native/calls/layout.h"

#include "python/native/calls/findings.h"
#include "python/native/slices.h"

/* A table of sums that takes no more than this with all its digits has them all, and so never looks at values first. */
enum { SMALL_SUMS_BYTES = 1 << 22 };

const Choice SELECTING_OPS[] = {
    {"min", PKM_MIN}, {"max", PKM_MAX}, {"first", PKM_FIRST}, {"last", PKM_LAST}, {NULL, 0}};

const Choice ALL_OPS[] = {
    {"min", PKM_MIN}, {"max", PKM_MAX}, {"first", PKM_FIRST}, {"last", PKM_LAST}, {"count", PKM_COUNT},
    {"any", PKM_ANY}, {"sum", PKM_SUM}, {"mean", PKM_MEAN},   {"var", PKM_VAR},   {"std", PKM_STD},
    {NULL, 0}};

static bool lay_out_slots(Layout *layout, uint32_t n, bool wide) {
  layout->table =
      (pkm_table){sizeof layout->table,           NULL, layout->cells, layout->type.code, layout->op, n ? n : 1,
                  wide || layout->type.bytes == 8};
  size_t bytes;
  pkm_error error;
  return succeeded(pkm_table_bytes(&layout->table, &bytes, &error), &error);
}

static bool lay_out_sums(Layout *layout, PyObject *op) {
  int plain = plain_op(layout->op);
  if (layout->has_n) REFUSE(ValueError, "n is for min, max, first and last, but op is %R", op);
  if (only_counts(plain) && plain != layout->op) REFUSE(ValueError, "nan is 'propagate', but %U has no NaN", op);
  if (!only_counts(plain) && !layout->type.dtype) REFUSE(ValueError, "%U needs values, and their dtype", op);
  if (plain == PKM_SUM && layout->type.kind == 'M') {
    REFUSE(TypeError, "values has dtype %S, but times have no sum: take their mean, or sum durations",
           layout->type.dtype);
  }
  layout->sums =
      (pkm_sums){.size = sizeof layout->sums, .cells = layout->cells, .type = layout->type.code, .op = layout->op};
  cover_digits(layout, layout->digits);
  if (layout_bytes(layout) > PTRDIFF_MAX) REFUSE(ValueError, "the table's size overflows");
  return true;
}

bool lay_out(Layout *layout, const Choice *ops, PyObject *op, PyObject *nan, PyObject *n, bool wide) {
  uint32_t slots;
  TRY(optional_n(n, &slots) && choose_op(op, ops, nan, &layout->op));
  layout->has_n = slots > 0;
  layout->cells = element_count(&layout->shape);
  layout->table = (pkm_table){0};
  layout->sums = (pkm_sums){0};
  layout->digits = (Digits){0, 0};
  if (layout->cells > INT64_MAX) REFUSE(ValueError, "the number of cells overflows 2^63 - 1");
  for (const Choice *choice = SELECTING_OPS; choice->name; choice++) {
    if (choice->value == plain_op(layout->op)) return lay_out_slots(layout, slots, wide);
  }
  return lay_out_sums(layout, op);
}

static uint64_t plane_count(int op, uint32_t digits) {
  return only_counts(op) ? 1 : 2 + digits * (has_squares(op) ? 3U : 1);
}

uint32_t digit_count(const Layout *layout) {
  pkm_sums cell = {.size = sizeof cell, .cells = 1, .type = layout->type.code, .op = PKM_SUM};
  size_t bytes;
  if (only_counts(layout->sums.op) || pkm_sums_bytes(&cell, &bytes, NULL) != PKM_OK) return 0;
  return (uint32_t)(bytes / sizeof(int64_t) - plane_count(PKM_SUM, 0));
}

void cover_digits(Layout *layout, Digits digits) {
  Digits *own = &layout->digits;
  uint32_t all = digit_count(layout);
  bool is_float = layout->type.kind == 'f' || layout->type.code == PKM_BF16; /* any integer needs all of its few */
  if (!is_float || layout->cells <= SMALL_SUMS_BYTES / sizeof(int64_t) / plane_count(layout->sums.op, all) || !all) {
    *own = (Digits){0, all};
  } else if (digits.end) {
    own->first = own->end ? (uint32_t)smaller(own->first, digits.first) : digits.first;
    own->end = (uint32_t)smaller(larger(own->end, digits.end), all);
  }
  layout->sums.first_digit = own->first;
  layout->sums.digits = own->end ? own->end - own->first : all > 0;
}

uint64_t layout_bytes(const Layout *layout) {
  uint64_t bytes = accumulates(layout) ? plane_count(layout->sums.op, layout->sums.digits) * sizeof(int64_t)
                                       : cell_bytes(&layout->table);
  return __builtin_mul_overflow(bytes, layout->cells, &bytes) ? UINT64_MAX : bytes;
}

bool result_shape(const Layout *layout, Shape *shape) {
  *shape = layout->shape;
  return !layout->has_n || add_axis(shape, layout->table.n);
}

bool words_shape(const Layout *layout, Shape *shape) {
  if (!accumulates(layout)) return result_shape(layout, shape) && (!layout->table.wide || add_axis(shape, 2));
  *shape = (Shape){2, {(int64_t)plane_count(layout->sums.op, layout->sums.digits), (int64_t)layout->cells}};
  return true;
}

pkm_table part_of(const pkm_table *table, uint64_t first, uint64_t count) {
  pkm_table part = *table;
  part.words = past(table->words, first, cell_bytes(table));
  part.cells = count;
  return part;
}

bool clear_cells(Call *call, const Layout *layout) {
  if (accumulates(layout)) return !layout->cells || zero_bytes(call, layout->sums.words, layout_bytes(layout));
  pkm_context context = context_of(call);
  EACH_SLICE(slice, call, layout->cells, layout->table.n) {
    pkm_table part = part_of(&layout->table, slice.first, slice.count);
    RUN(pkm_clear, &context, &part);
  }
  return !PyErr_Occurred();
}

bool merge_sums(Call *call, const Layout *to, const Layout *from) {
  Findings findings = {0};
  TRY(open_findings(call, &findings, NULL));
  pkm_context context = context_with(call, &findings);
  pkm_sums other = from->sums;
  if (!from->digits.end) other.first_digit = to->sums.first_digit; /* zeros may stand for any digit */
  RUN(pkm_merge_sums, &context, &to->sums, &other);
  return true;
}

bool widen_cells(Call *call, const Layout *wide, const Layout *narrow) {
  if (accumulates(wide)) return clear_cells(call, wide) && merge_sums(call, wide, narrow);
  pkm_context context = context_of(call);
  EACH_SLICE(slice, call, wide->cells, wide->table.n) {
    pkm_table to = part_of(&wide->table, slice.first, slice.count);
    pkm_table from = part_of(&narrow->table, slice.first, slice.count);
    RUN(pkm_widen_table, &context, &to, &from);
  }
  return !PyErr_Occurred();
}
