/* A device, and the array library whose memory and stream serve there. */
#ifndef PYTHON_NATIVE_PLACE_H
#define PYTHON_NATIVE_PLACE_H

#include "python/native/driver.h"

/* It owns its references. */
typedef struct {
  PyObject *library; /* of packmin/_libraries.py */
  int gpu;
  PyObject *stream; /* (handle, owner) in a library whose arrays carry their own; otherwise NULL */
} Place;

void set_place(Place *place, PyObject *library, int gpu, PyObject *stream);

static inline void copy_place(Place *to, const Place *from) { set_place(to, from->library, from->gpu, from->stream); }

static inline void clear_place(Place *place) { set_place(place, NULL, ON_CPU, NULL); }

/* From and to the package's Place, which is a named tuple. */
bool parse_place(PyObject *given, Place *place);
PyObject *place_tuple(const Place *place);

/* From None or a GPU's number. */
bool parse_gpu(PyObject *given, int *gpu);

/* A stream, with what keeps its handle meaningful. */
typedef struct {
  StreamHandle handle;
  uint64_t thread; /* that named it */
  PyObject *owner; /* may be NULL */
} Stream;

/* `handle` as this thread means it. */
void set_stream(Stream *stream, StreamHandle handle, PyObject *owner);

void copy_stream(Stream *to, const Stream *from);

/* From the pair (handle, owner), in which 0 is CUDA's default stream. */
bool parse_stream(PyObject *given, Stream *stream);

/* A handle with which this thread can order its work against the stream's. */
StreamHandle reachable_handle(const Stream *stream);

#endif
