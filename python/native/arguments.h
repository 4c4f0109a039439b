/* Python's numbers, shapes and option names as C values. Each refusal names the argument. */
#ifndef PYTHON_NATIVE_ARGUMENTS_H
#define PYTHON_NATIVE_ARGUMENTS_H

#include "python/native/base.h"

enum { MOST_AXES = 64 }; /* NumPy's limit */

typedef struct {
  int axes;
  int64_t lengths[MOST_AXES];
} Shape;

/* A list of these ends with a NULL name. */
typedef struct {
  const char *name;
  int value;
} Choice;

bool whole_number(const char *name, PyObject *number, int64_t least, int64_t most, uint64_t *value);

bool choose(const char *name, PyObject *given, const Choice *choices, int *value);

/* `op` and `nan` as one of the library's operations. */
bool choose_op(PyObject *op, const Choice *ops, PyObject *nan, int *value);

/* The `n` of a top-n, or 0 for None. */
bool optional_n(PyObject *n, uint32_t *value);

/* From one length, or from a sequence of them. */
bool shape_of(const char *name, PyObject *given, Shape *shape);

bool add_axis(Shape *shape, int64_t length);

/* The product of the lengths, or UINT64_MAX if that overflows. */
uint64_t element_count(const Shape *shape);

bool same_shape(const Shape *a, const Shape *b);

PyObject *shape_tuple(const Shape *shape);

/* whole_number(name, number, most, least=0) */
PyObject *py_whole_number(PyObject *self, PyObject *arguments);

/* shape_of(name, shape) */
PyObject *py_shape_of(PyObject *self, PyObject *arguments);

#endif
