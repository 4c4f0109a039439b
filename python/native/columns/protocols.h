/* Reads where an array's elements are, by each protocol. Nothing is copied, and no stream is ordered unless the
 * protocol itself does so. `name` is the argument, for messages. */
#ifndef PYTHON_NATIVE_COLUMNS_PROTOCOLS_H
#define PYTHON_NATIVE_COLUMNS_PROTOCOLS_H

#include "python/native/columns/buffer.h"

/* For an object whose type is exactly numpy.ndarray. */
Buffer *view_numpy(const char *name, PyObject *array);

/* NULL on failure, since even an empty array of NumPy's has an address. */
void *numpy_address(PyObject *array);

/* A library's table of DLPack functions: its C exchange API. */
typedef struct Exchange Exchange;

/* The table in a capsule, or NULL, with no exception set, if that is no table of a version that is known here. */
const Exchange *exchange_in(PyObject *capsule);

/* By the C exchange API if the array's type offers it, and otherwise by __dlpack__(stream=consumer). */
Buffer *view_dlpack(const char *name, PyObject *array, PyObject *consumer);

bool exchange_stream(const Exchange *exchange, int gpu, Stream *stream);

/* GPU memory from the library's allocator, which lives as long as the object that is returned. If there is no room,
 * that is NULL with no exception set. */
PyObject *exchange_allocate(const Exchange *exchange, int gpu, uint64_t bytes, void **data);

/* view_dlpack(name, array, consumer) and view_cuda_interface(name, array) */
PyObject *py_view_dlpack(PyObject *self, PyObject *arguments);
PyObject *py_view_cuda_interface(PyObject *self, PyObject *arguments);

/* view_arrow(data) gives (schema, chunks), as packmin/_arrow.py lays them out. */
PyObject *py_view_arrow(PyObject *self, PyObject *data);

#endif
