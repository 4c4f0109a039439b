/* A batch: checked columns, and the source that maps their rows to cells. */
#ifndef PYTHON_NATIVE_CALLS_BATCH_H
#define PYTHON_NATIVE_CALLS_BATCH_H

#include "python/native/call.h"

/* For points, INDEX is the category. */
enum { INDEX, VALUES, VALID, X, Y, COLUMNS };

typedef struct {
  PyObject ob_base;
  Call *call;
  uint64_t rows;
  Buffer *columns[COLUMNS]; /* NULL where there is none */
  pkm_canvas canvas;        /* if there is an X */
  pkm_out_of_range out_of_range;
  pkm_strategy strategy;
} Batch;

extern PyType_Spec batch_spec;
extern PyTypeObject *batch_type;

/* The values in each row of a column, which may be NULL. */
static inline uint64_t features_of(const Buffer *values) {
  return values && values->shape.axes > 1 ? (uint64_t)values->shape.lengths[1] : 1;
}

/* No type if there are no values. */
ElementType value_type(const Batch *batch);

/* by_index(call, index, values, valid, out_of_range, strategy, op) */
PyObject *py_by_index(PyObject *self, PyObject *arguments);

/* by_pixel(call, canvas, x, y, values, category, valid, out_of_range, strategy, op) */
PyObject *py_by_pixel(PyObject *self, PyObject *arguments);

#endif
