#include "python/native/place.h"

#include "python/native/hooks.h"

void set_place(Place *place, PyObject *library, int gpu, PyObject *stream) {
  replace(&place->library, library);
  place->gpu = gpu;
  replace(&place->stream, stream == Py_None ? NULL : stream);
}

bool parse_gpu(PyObject *given, int *gpu) {
  *gpu = ON_CPU;
  return given == Py_None || PyArg_Parse(given, "i", gpu);
}

bool parse_place(PyObject *given, Place *place) {
  PyObject *library, *number, *stream;
  int gpu;
  TRY(PyArg_ParseTuple(given, "OOO", &library, &number, &stream) && parse_gpu(number, &gpu));
  set_place(place, library, gpu, stream);
  return true;
}

PyObject *place_tuple(const Place *place) {
  PyObject *gpu = place->gpu == ON_CPU ? none() : PyLong_FromLong(place->gpu);
  return PyObject_CallFunction(hooks.Place, "ONO", place->library, gpu, or_none(place->stream));
}

/* Unlike the system's identifiers, these are never used again. The GIL guards the count. */
static uint64_t this_thread(void) {
  static uint64_t threads;
  static _Thread_local uint64_t number;
  if (number == 0) number = ++threads;
  return number;
}

void set_stream(Stream *stream, StreamHandle handle, PyObject *owner) {
  stream->handle = handle;
  stream->thread = handle == PER_THREAD_STREAM ? this_thread() : 0;
  replace(&stream->owner, owner);
}

void copy_stream(Stream *to, const Stream *from) {
  to->handle = from->handle;
  to->thread = from->thread;
  replace(&to->owner, from->owner);
}

bool parse_stream(PyObject *given, Stream *stream) {
  unsigned long long handle;
  PyObject *owner;
  TRY(PyArg_ParseTuple(given, "KO", &handle, &owner));
  set_stream(stream, handle ? handle : LEGACY_STREAM, owner);
  return true;
}

/* Another thread's default stream has no handle here. But CUDA orders the legacy stream against every such stream, in
 * both directions. */
StreamHandle reachable_handle(const Stream *stream) {
  return stream->handle == PER_THREAD_STREAM && stream->thread != this_thread() ? LEGACY_STREAM : stream->handle;
}
