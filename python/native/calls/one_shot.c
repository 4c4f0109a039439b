/* Whole reductions of one batch, whose table is only scratch. */
#include "python/native/calls/calls.h"
#include "python/native/calls/offer.h"
#include "python/native/calls/slots.h"
#include "python/native/hooks.h"

/* The batch's features are a last axis. */
static bool cells_of(const Batch *batch, PyObject *size, Shape *shape) {
  const Buffer *values = batch->columns[VALUES];
  return shape_of("size", size, shape) &&
         (!values || values->shape.axes == 1 || add_axis(shape, values->shape.lengths[1]));
}

static bool offer_all(Offer *offer, char *workspace) {
  TRY(start_offer(offer, workspace));
  EACH_SLICE_OF(slice, offer) TRY(offer_rows(offer, &slice));
  return !PyErr_Occurred();
}

/* On the CPU, a large table is cleared and decoded in slices, so that Ctrl-C is seen. */
static bool reduce(Offer *offer, char *workspace, const Result *result) {
  Call *call = offer->batch->call;
  const pkm_table *table = &offer->table;
  if (!is_one_piece(offer) || first_slice(call, table->cells, table->n, 1).count < table->cells) {
    return clear_slots(call, table) && offer_all(offer, workspace) && decode_slots(call, table, result);
  }
  pkm_result arrays = {sizeof arrays, result->fill.value, data_of(result->arrays.values),
                       (int64_t *)result->arrays.numbers->data};
  offer->result = &arrays;
  bool is_done = offer_all(offer, workspace);
  offer->result = NULL;
  return is_done;
}

/* A look-up in a column of no elements writes only where a row is -1. */
static bool renumber_empty(Call *call, Buffer *rows, int64_t number) {
  pkm_context context = context_of(call);
  RUN(pkm_lookup, &context, (int64_t *)rows->data, rows->count, (pkm_column){NULL, PKM_I64}, 0, 0, &number, rows->data);
  return true;
}

PyObject *py_select(PyObject *self, PyObject *arguments) {
  (void)self;
  Batch *batch;
  PyObject *size, *op, *nan, *n, *fill;
  long long empty_row = -1;
  TRY(PyArg_ParseTuple(arguments, "O!OOOOO|L", batch_type, &batch, &size, &op, &nan, &n, &fill, &empty_row));
  Call *call = batch->call;
  Layout layout;
  layout.type = value_type(batch);
  TRY(cells_of(batch, size, &layout.shape) && lay_out(&layout, op, nan, n, batch->rows > NARROW_ROWS));

  PyObject *labels = batch->columns[VALUES] ? batch->columns[VALUES]->labels : NULL;
  Offer offer;
  OWNED_RESULT result = {.arrays = {NULL, NULL}};
  char *memory;
  uint64_t table_bytes = layout.table.cells * cell_bytes(&layout.table);
  TRY(reserve(call, "the table", table_bytes, 1) && prepare_result(call, &layout, labels ? Py_None : fill, &result));
  TRY(prepare_offer(&offer, batch, &layout.table, false, 0));
  uint64_t workspace_offset = (table_bytes + 255) / 256 * 256; /* as a GPU's allocator would align it */
  TRY(scratch(call, workspace_offset + offer.scratch_bytes, &memory));
  offer.table.words = memory;

  TRY(reduce(&offer, past(memory, workspace_offset, 1), &result));
  TRY(empty_row == -1 || renumber_empty(call, result.arrays.numbers, empty_row));
  TRY(end_offer(&offer));
  const Pair *arrays = &result.arrays;
  OWNED PyObject *values =
      labels ? PyObject_CallFunctionObjArgs(hooks.labelled, call, labels, arrays->values, arrays->numbers, fill, NULL)
             : give(arrays->values);
  OWNED PyObject *rows = values ? give(arrays->numbers) : NULL;
  return rows ? PyTuple_Pack(2, values, rows) : NULL;
}

PyObject *py_count(PyObject *self, PyObject *arguments) {
  (void)self;
  Batch *batch;
  PyObject *size;
  Shape shape;
  TRY(PyArg_ParseTuple(arguments, "O!O", batch_type, &batch, &size) && cells_of(batch, size, &shape));
  OWNED Buffer *counts = empty_integers(batch->call, "the counts", &shape);
  TRY(counts);
  pkm_table table = {.words = counts->data, .cells = counts->count, .type = value_type(batch).code};
  Offer offer;
  char *workspace;
  TRY(prepare_offer(&offer, batch, &table, true, 0) && scratch(batch->call, offer.scratch_bytes, &workspace));
  TRY(zero_bytes(batch->call, counts->data, buffer_bytes(counts)) && offer_all(&offer, workspace));
  return end_offer(&offer) ? retained(counts) : NULL;
}
