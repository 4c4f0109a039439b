/* The few calls of the CUDA driver that work the same for every array library.
 *
 * The driver is loaded at the first of them, so the extension builds and imports without CUDA. */
#ifndef PYTHON_NATIVE_DRIVER_H
#define PYTHON_NATIVE_DRIVER_H

#include "python/native/base.h"

/* A CUstream, or one of the handles below. */
typedef uintptr_t StreamHandle;

enum {
  UNKNOWN_STREAM = 0,
  LEGACY_STREAM = 1,     /* the array protocols use this in place of CUDA's 0 */
  PER_THREAD_STREAM = 2, /* a different stream in each thread */
};

/* Makes a GPU current for libpackmin and for the array libraries, which all share its primary context. If `pushed`
 * comes back true, leave_gpu undoes it. */
bool enter_gpu(int gpu, bool *pushed);
bool leave_gpu(void);

/* The GPU that can read an address, and whether that is mapped host memory. An address that the driver does not know,
 * such as an empty array's, belongs to the current GPU. */
bool locate_address(const void *address, int *gpu, bool *is_host);

/* Work queued from now on in stream `then` starts after the work already queued in `first`. */
bool order_streams(StreamHandle first, StreamHandle then);

bool wait_for_stream(StreamHandle stream);
bool wait_for_event(void *event);

/* Whether the stream's work is being recorded into a CUDA graph. Never fails. */
bool is_capturing(StreamHandle stream);

bool queue_copy(void *to, const void *from, size_t bytes, StreamHandle stream);
bool queue_zeroing(void *data, size_t bytes, StreamHandle stream);

/* gpu_count(), current_gpu(), gpu_holding(address), gpu_memory_bytes(gpu) and wait_for(gpu, stream) */
PyObject *py_gpu_count(PyObject *self, PyObject *unused);
PyObject *py_current_gpu(PyObject *self, PyObject *unused);
PyObject *py_gpu_holding(PyObject *self, PyObject *number);
PyObject *py_gpu_memory_bytes(PyObject *self, PyObject *arguments);
PyObject *py_wait_for(PyObject *self, PyObject *arguments);

#endif
