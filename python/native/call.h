/* One Python call's stay on a device: its threads on the CPU, and on a GPU its stream and the order of other streams.
 *
 * The call's stream waits for each array's own, which in the end waits for it in turn: a library reuses freed memory
 * in its own stream's order. Where an array's stream is unknown, the host waits instead. */
#ifndef PYTHON_NATIVE_CALL_H
#define PYTHON_NATIVE_CALL_H

#include "python/native/columns/protocols.h"

enum { MOST_OTHER_STREAMS = 16 };

typedef struct {
  PyObject ob_base;
  Place place;
  uint64_t threads; /* 0 for one on each core that the thread may use */
  Stream stream;
  bool has_current_stream;  /* `stream` is the library's current one */
  const Exchange *exchange; /* the library's, if it has one */
  bool has_pushed_gpu;
  bool must_wait;
  unsigned other_count;
  StreamHandle others[MOST_OTHER_STREAMS];
  PyObject *held;           /* a list of what must outlive the queueing of the work */
  PyObject *located;        /* an argument that had to be read to find the place, */
  PyObject *located_as;     /* and what was read, since a stream can be read only once */
  uint64_t untouched_bytes; /* allocated, but not yet written, and so not yet counted by the system */
} Call;

extern PyType_Spec call_spec;
extern PyTypeObject *call_type;

static inline bool is_on_gpu(const Call *call) { return call->place.gpu != ON_CPU; }

/* `threads` is None or a number. */
Call *new_call(const Place *place, PyObject *threads);
void destroy_call(Call *call);

/* working_on(threads, *arrays): a call where the first of them lives that is an array. */
PyObject *py_working_on(PyObject *self, PyObject *arguments);

bool enter_call(Call *call);

/* Orders later work on the arrays used so far after this call's. */
bool finish_call(Call *call);

/* Finishes, and leaves the GPU. An exception that is already set stays set. */
bool exit_call(Call *call);

bool hold(Call *call, void *object);

/* Orders the call against other work on a buffer that an earlier call took or made. */
bool use_buffer(Call *call, Buffer *buffer);

/* The same for a buffer fresh from a protocol, whose library `place` gives. */
bool adopt_buffer(Call *call, Buffer *buffer, const Place *place);

/* Refuses, while the stream is being captured, work that would have to wait for it. */
bool may_wait(const Call *call, const char *doing);

pkm_context context_of(const Call *call);

/* How many of the call's threads can run at once. */
uint64_t working_threads(const Call *call);

#endif
