/* What every file of the extension uses: Python's API, and one way to fail.
 *
 * A function that can fail returns false or NULL, with a Python exception set. An object that a function returns is a
 * new reference unless its comment says otherwise. The GIL is held everywhere except inside WITHOUT_GIL. */
#ifndef PYTHON_NATIVE_BASE_H
#define PYTHON_NATIVE_BASE_H

#define PY_SSIZE_T_CLEAN
#include <Python.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>
#include <structmember.h>

/* The number that stands for the CPU where a GPU's is expected. */
enum { ON_CPU = -1 };

#define TRY(succeeded)          \
  do {                          \
    if (!(succeeded)) return 0; \
  } while (0)

#define REFUSE(exception, ...)                    \
  do {                                            \
    PyErr_Format(PyExc_##exception, __VA_ARGS__); \
    return 0;                                     \
  } while (0)

#define WITHOUT_GIL(statement)                   \
  do {                                           \
    PyThreadState *waiter = PyEval_SaveThread(); \
    statement;                                   \
    PyEval_RestoreThread(waiter);                \
  } while (0)

/* For a destructor's call to another library, which may run Python code while an exception is on its way. */
#define KEEPING_EXCEPTION(statement)        \
  do {                                      \
    PyObject *type, *value, *traceback;     \
    PyErr_Fetch(&type, &value, &traceback); \
    statement;                              \
    PyErr_Restore(type, value, traceback);  \
  } while (0)

static inline void release_variable(void *variable) {
  PyObject *object;
  memcpy((void *)&object, variable, sizeof(PyObject *));
  Py_XDECREF(object);
}

/* Marks a variable whose reference is released when it goes out of scope. */
#define OWNED __attribute__((cleanup(release_variable)))

/* A new reference, for any kind of object. */
static inline void *retained(void *object) {
  Py_XINCREF((PyObject *)object);
  return object;
}

/* Borrowed. */
static inline PyObject *or_none(void *object) { return object ? object : Py_None; }

/* Py_RETURN_NONE, in the headers of Python 3.12 and later, omits a reference that 3.10 and 3.11 need. */
static inline PyObject *none(void) { return retained(Py_None); }

/* Stores a new reference to `object` in a field, and releases what the field held. */
static inline void replace(PyObject **field, void *object) {
  PyObject *old = *field;
  *field = retained(object);
  Py_XDECREF(old);
}

/* The end of every type's destructor. */
static inline void free_instance(PyObject *self) {
  PyTypeObject *type = Py_TYPE(self);
  PyObject_Free(self);
  Py_DECREF(type);
}

/* Python's tables hold functions of every signature in one pointer type. */
#define SLOT(function) (__extension__(void *)(function))
#define METHOD(function) ((PyCFunction)(void (*)(void))(function))

static inline uint64_t smaller(uint64_t a, uint64_t b) { return a < b ? a : b; }

static inline uint64_t larger(uint64_t a, uint64_t b) { return a > b ? a : b; }

#endif
