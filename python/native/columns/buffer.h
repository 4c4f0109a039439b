/* An array's elements as libpackmin reads them, whatever library or protocol they came by. */
#ifndef PYTHON_NATIVE_COLUMNS_BUFFER_H
#define PYTHON_NATIVE_COLUMNS_BUFFER_H

#include "python/native/arguments.h"
#include "python/native/place.h"
#include "python/native/types.h"

/* The objects may be NULL. */
typedef struct {
  PyObject ob_base;
  char *data; /* NULL if there are chunks */
  uint64_t count;
  ElementType type;
  Place place;
  Stream stream;     /* in whose order its library writes and frees it */
  PyObject *owner;   /* the array that it came from, or was made as */
  PyObject *loan;    /* what else keeps the memory alive */
  PyObject *chunks;  /* a tuple of buffers that hold its rows in turn */
  PyObject *missing; /* a bool array in its shape, true for each null */
  PyObject *labels;  /* the categories that its elements number, least first */
  /* In bytes, unless the elements are contiguous, aligned and in native byte order. Only the protocols' readers make
   * such a buffer; a call packs it before the library sees it. */
  PyObject *strides;
  bool owner_is_array; /* `owner` is NumPy's or the GPU library's, with this shape and dtype */
  bool is_read_only;
  bool is_mapped; /* host memory that a GPU can reach */
  Shape shape;
} Buffer;

extern PyType_Spec buffer_spec;
extern PyTypeObject *buffer_type;

/* Contiguous elements on the CPU, in NumPy's library, until the caller says otherwise. */
Buffer *new_buffer(PyObject *owner, void *data, const Shape *shape, const ElementType *type);

/* Records `strides`, in bytes or NULL for C order, if they or the address or the byte order need packing. */
bool set_layout(Buffer *buffer, const int64_t *strides);

static inline uint64_t buffer_bytes(const Buffer *buffer) { return buffer->count * buffer->type.bytes; }

static inline void *data_of(const Buffer *buffer) { return buffer ? buffer->data : NULL; }

/* Walks through a buffer's rows, and starts over to go back. It starts as {buffer}, which may be NULL. */
typedef struct {
  const Buffer *buffer;
  Py_ssize_t chunk;
  uint64_t first_row; /* of that chunk */
} Cursor;

/* The elements from `row` on. Lowers `rows` to as many as lie together there. */
pkm_column rows_at(Cursor *cursor, uint64_t row, uint64_t *rows);

#endif
