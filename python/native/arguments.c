#include "python/native/arguments.h"

#include <packmin/reduce.h>

bool whole_number(const char *name, PyObject *number, int64_t least, int64_t most, uint64_t *value) {
  OWNED PyObject *integer = PyNumber_Index(number);
  if (!integer) {
    TRY(PyErr_ExceptionMatches(PyExc_TypeError));
    PyErr_Clear();
    REFUSE(TypeError, "%s is %R, but must be an integer", name, number);
  }
  int overflow;
  long long given = PyLong_AsLongLongAndOverflow(integer, &overflow);
  if (overflow || given < least || given > most) {
    REFUSE(ValueError, "%s is %S, but must be from %lld to %lld", name, integer, (long long)least, (long long)most);
  }
  *value = (uint64_t)given;
  return true;
}

bool choose(const char *name, PyObject *given, const Choice *choices, int *value) {
  for (const Choice *choice = choices; choice->name && PyUnicode_Check(given); choice++) {
    *value = choice->value;
    if (PyUnicode_CompareWithASCIIString(given, choice->name) == 0) return true;
  }
  OWNED PyObject *listed = PyUnicode_FromFormat("'%s'", choices->name);
  while (listed && (++choices)->name) PyUnicode_AppendAndDel(&listed, PyUnicode_FromFormat(", '%s'", choices->name));
  TRY(listed);
  REFUSE(ValueError, "%s is %R, but must be one of %U", name, given, listed);
}

bool choose_op(PyObject *op, const Choice *ops, PyObject *nan, int *value) {
  static const Choice policies[] = {{"skip", 0}, {"propagate", PKM_PROPAGATE_NAN}, {NULL, 0}};
  int policy;
  TRY(choose("op", op, ops, value) && choose("nan", nan, policies, &policy));
  *value |= policy;
  return true;
}

bool optional_n(PyObject *n, uint32_t *value) {
  uint64_t given = 0;
  TRY(n == Py_None || whole_number("n", n, 1, PKM_MAX_N, &given));
  *value = (uint32_t)given;
  return true;
}

bool add_axis(Shape *shape, int64_t length) {
  if (shape->axes == MOST_AXES) REFUSE(ValueError, "an array would have more than %d axes", MOST_AXES);
  shape->lengths[shape->axes++] = length;
  return true;
}

static bool add_given_axis(const char *name, PyObject *length, Shape *shape) {
  uint64_t value;
  return whole_number(name, length, 0, INT64_MAX, &value) && add_axis(shape, (int64_t)value);
}

bool shape_of(const char *name, PyObject *given, Shape *shape) {
  shape->axes = 0;
  if (PyUnicode_Check(given) || !PySequence_Check(given)) return add_given_axis(name, given, shape);
  OWNED PyObject *lengths = PySequence_Tuple(given);
  if (!lengths) { /* as for an array with no axes */
    TRY(PyErr_ExceptionMatches(PyExc_TypeError));
    PyErr_Clear();
    return add_given_axis(name, given, shape);
  }
  for (Py_ssize_t i = 0; i < PyTuple_Size(lengths); i++) TRY(add_given_axis(name, PyTuple_GetItem(lengths, i), shape));
  return true;
}

uint64_t element_count(const Shape *shape) {
  uint64_t count = 1;
  for (int i = 0; i < shape->axes; i++) {
    if (__builtin_mul_overflow(count, (uint64_t)shape->lengths[i], &count)) count = UINT64_MAX;
  }
  return count;
}

bool same_shape(const Shape *a, const Shape *b) {
  return a->axes == b->axes && memcmp(a->lengths, b->lengths, (size_t)a->axes * sizeof *a->lengths) == 0;
}

PyObject *shape_tuple(const Shape *shape) {
  OWNED PyObject *tuple = PyTuple_New(shape->axes);
  TRY(tuple);
  for (int i = 0; i < shape->axes; i++) {
    PyObject *length = PyLong_FromLongLong(shape->lengths[i]);
    TRY(length && PyTuple_SetItem(tuple, i, length) == 0);
  }
  return retained(tuple);
}

PyObject *py_whole_number(PyObject *self, PyObject *arguments) {
  (void)self;
  const char *name;
  PyObject *number;
  long long most, least = 0;
  uint64_t value;
  TRY(PyArg_ParseTuple(arguments, "sOL|L", &name, &number, &most, &least));
  TRY(whole_number(name, number, least, most, &value));
  return PyLong_FromLongLong((long long)value);
}

PyObject *py_shape_of(PyObject *self, PyObject *arguments) {
  (void)self;
  const char *name;
  PyObject *given;
  Shape shape;
  TRY(PyArg_ParseTuple(arguments, "sO", &name, &given) && shape_of(name, given, &shape));
  return shape_tuple(&shape);
}
