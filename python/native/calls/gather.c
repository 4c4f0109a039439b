/* A column's elements at given rows. */
#include "python/native/calls/calls.h"
#include "python/native/columns/take.h"
#include "python/native/memory.h"
#include "python/native/slices.h"

/* The library leaves alone the results whose rows lie in other chunks. */
static bool gather_slice(Call *call, const Buffer *rows, const Buffer *column, const Fill *fill, const Buffer *out,
                         const Slice *slice) {
  pkm_context context = context_of(call);
  Cursor cursor = {column, 0, 0};
  uint64_t first = 0;
  do {
    uint64_t length = column->count - first;
    pkm_column chunk = rows_at(&cursor, first, &length);
    RUN(pkm_lookup, &context, past(rows->data, slice->first, sizeof(int64_t)), slice->count, chunk, first, length,
        fill->value, past(out->data, slice->first, out->type.bytes));
    first += length;
  } while (first < column->count);
  return true;
}

PyObject *py_gather(PyObject *self, PyObject *arguments) {
  (void)self;
  Call *call;
  Buffer *wanted, *column;
  PyObject *given = Py_None;
  Fill fill;
  TRY(PyArg_ParseTuple(arguments, "O!O!O!|O", call_type, &call, buffer_type, &wanted, buffer_type, &column, &given));
  OWNED Buffer *rows = in_one_chunk(call, wanted);
  TRY(rows);
  if (rows->type.code != PKM_I64 || column->shape.axes != 1) REFUSE(TypeError, "gather takes int64 rows and a column");
  TRY(fill_of(given, &column->type, &fill));
  OWNED Buffer *out = empty(call, "the result", &rows->shape, &column->type);
  TRY(out);
  EACH_SLICE(slice, call, rows->count, column->chunks ? (uint64_t)PyTuple_Size(column->chunks) : 1) {
    TRY(gather_slice(call, rows, column, &fill, out, &slice));
  }
  return PyErr_Occurred() ? NULL : retained(out);
}
