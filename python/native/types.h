/* Element types: NumPy's dtypes beside the library's codes. */
#ifndef PYTHON_NATIVE_TYPES_H
#define PYTHON_NATIVE_TYPES_H

#include <packmin/reduce.h>

#include "python/native/base.h"

/* All zero for no type, as in a table of rows alone. */
typedef struct {
  PyObject *dtype; /* in native byte order. Borrowed from a cache that is never emptied */
  pkm_type code;
  unsigned bytes;
  char kind; /* NumPy's letter */
  bool is_swapped;
} ElementType;

/* `key` is a NumPy dtype or its name. `name` is the array that has it, for the refusal of a type. */
bool element_type_of(const char *name, PyObject *key, ElementType *type);

bool element_type_named(const char *name, const char *key, ElementType *type);

/* 1, 0, or -1 with an exception set. */
int same_type(const ElementType *a, const ElementType *b);

PyObject *type_name(const ElementType *type);

/* The value of an empty result. `value` points into `bytes`, or is NULL for the library's default. */
typedef struct {
  const void *value;
  uint64_t bytes;
} Fill;

bool fill_of(PyObject *given, const ElementType *type, Fill *fill);

#endif
