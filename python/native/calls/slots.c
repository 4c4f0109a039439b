#include "python/native/calls/slots.h"

#include "python/native/slices.h"

bool lay_out(Layout *layout, PyObject *op, PyObject *nan, PyObject *n, bool wide) {
  static const Choice ops[] = {{"min", PKM_MIN}, {"max", PKM_MAX}, {"first", PKM_FIRST}, {"last", PKM_LAST}, {NULL, 0}};
  pkm_table *table = &layout->table;
  *table = (pkm_table){.size = sizeof *table, .cells = element_count(&layout->shape), .type = layout->type.code};
  table->wide = wide || layout->type.bytes == 8;
  TRY(optional_n(n, &table->n) && choose_op(op, ops, nan, &table->op));
  layout->has_n = table->n > 0;
  if (!layout->has_n) table->n = 1;
  if (table->cells > INT64_MAX) REFUSE(ValueError, "the number of cells overflows 2^63 - 1");
  size_t bytes;
  pkm_error error;
  return succeeded(pkm_table_bytes(table, &bytes, &error), &error);
}

static bool result_shape(const Layout *layout, Shape *shape) {
  *shape = layout->shape;
  return !layout->has_n || add_axis(shape, layout->table.n);
}

bool words_shape(const Layout *layout, Shape *shape) {
  return result_shape(layout, shape) && (!layout->table.wide || add_axis(shape, 2));
}

pkm_table part_of(const pkm_table *table, uint64_t first, uint64_t count) {
  pkm_table part = *table;
  part.words = past(table->words, first, cell_bytes(table));
  part.cells = count;
  return part;
}

bool clear_slots(Call *call, const pkm_table *table) {
  pkm_context context = context_of(call);
  EACH_SLICE(slice, call, table->cells, table->n) {
    pkm_table part = part_of(table, slice.first, slice.count);
    RUN(pkm_clear, &context, &part);
  }
  return !PyErr_Occurred();
}

bool widen_slots(Call *call, const pkm_table *wide, const pkm_table *narrow) {
  pkm_context context = context_of(call);
  EACH_SLICE(slice, call, wide->cells, wide->n) {
    pkm_table to = part_of(wide, slice.first, slice.count);
    pkm_table from = part_of(narrow, slice.first, slice.count);
    RUN(pkm_widen_table, &context, &to, &from);
  }
  return !PyErr_Occurred();
}

bool prepare_result(Call *call, const Layout *layout, PyObject *fill, Result *result) {
  Shape shape;
  TRY(fill_of(fill, &layout->type, &result->fill) && result_shape(layout, &shape));
  return empty_pair(call, &shape, &layout->type, &result->arrays);
}

bool decode_slots(Call *call, const pkm_table *table, const Result *result) {
  pkm_context context = context_of(call);
  unsigned value_bytes = result->arrays.values ? result->arrays.values->type.bytes : 0;
  EACH_SLICE(slice, call, table->cells, table->n) {
    pkm_table part = part_of(table, slice.first, slice.count);
    uint64_t slot = slice.first * table->n;
    RUN(pkm_decode, &context, &part, result->fill.value, past(data_of(result->arrays.values), slot, value_bytes),
        past(result->arrays.numbers->data, slot, sizeof(int64_t)));
  }
  return !PyErr_Occurred();
}
