#include "python/native/call.h"

#include <sched.h>
#include <stdlib.h>

#include "python/native/hooks.h"

PyTypeObject *call_type;

/* The cores that this thread's affinity mask allows. */
static uint64_t usable_cores(void) {
  cpu_set_t cores;
  return sched_getaffinity(0, sizeof cores, &cores) == 0 ? (uint64_t)CPU_COUNT(&cores) : CPU_SETSIZE;
}

uint64_t working_threads(const Call *call) {
  return call->threads ? smaller(call->threads, usable_cores()) : usable_cores();
}

/* OpenMP allows a list, whose first number is for the outermost level, and ignores what it cannot read. */
static uint64_t default_threads(void) {
  const char *text = getenv("OMP_NUM_THREADS");
  if (!text) return 0;
  char *end;
  long long threads = strtoll(text, &end, 10);
  while (*end == ' ' || *end == '\t') end++;
  if (threads < 1 || (*end && *end != ',')) return 0;
  return threads == 1 ? 1 : smaller((uint64_t)threads, usable_cores());
}

Call *new_call(const Place *place, PyObject *threads) {
  OWNED Call *call = (Call *)PyType_GenericAlloc(call_type, 0);
  TRY(call && (threads == Py_None || whole_number("threads", threads, 1, INT32_MAX, &call->threads)));
  copy_place(&call->place, place);
  if (threads == Py_None && !is_on_gpu(call)) call->threads = default_threads();
  return retained(call);
}

void destroy_call(Call *call) {
  Py_XDECREF(call->held);
  Py_XDECREF(call->located);
  Py_XDECREF(call->located_as);
  Py_XDECREF(call->stream.owner);
  clear_place(&call->place);
  free_instance((PyObject *)call);
}

static Call *call_beside(PyObject *array, PyObject *threads) {
  PyObject *type = (PyObject *)Py_TYPE(array);
  Place place = {hooks.NUMPY, ON_CPU, NULL}; /* borrowed */
  if (type == hooks.ndarray || array == Py_None) return new_call(&place, threads);
  if (type == (PyObject *)buffer_type) return new_call(&((Buffer *)array)->place, threads);
  place.library = PyDict_GetItem(hooks.KNOWN_TYPES, type);
  if (place.library) {
    OWNED PyObject *gpu = PyObject_CallMethodObjArgs(place.library, names.gpu_of, array, NULL);
    return gpu && parse_gpu(gpu, &place.gpu) ? new_call(&place, threads) : NULL;
  }

  OWNED PyObject *found = PyObject_CallFunctionObjArgs(hooks.locate, array, NULL);
  PyObject *given, *read;
  place.library = NULL;
  TRY(found && PyArg_ParseTuple(found, "OO", &given, &read) && parse_place(given, &place));
  Call *call = new_call(&place, threads);
  clear_place(&place);
  TRY(call);
  call->located = retained(array);
  call->located_as = retained(read);
  return call;
}

PyObject *py_working_on(PyObject *self, PyObject *arguments) {
  (void)self;
  PyObject *threads = PyTuple_GetItem(arguments, 0);
  TRY(threads);
  PyObject *array = Py_None;
  for (Py_ssize_t i = 1; i < PyTuple_Size(arguments) && array == Py_None; i++) {
    array = PyTuple_GetItem(arguments, i);
    if (PyList_Check(array) || PyTuple_Check(array)) array = Py_None;
  }
  return (PyObject *)call_beside(array, threads);
}

/* Leaves `stream` as it is if the library has no current one. */
static bool ask_current_stream(PyObject *library, int gpu, Stream *stream) {
  OWNED PyObject *number = PyLong_FromLong(gpu);
  OWNED PyObject *current = number ? PyObject_CallMethodObjArgs(library, names.current_stream, number, NULL) : NULL;
  return current && (current == Py_None || parse_stream(current, stream));
}

static bool choose_stream(Call *call) {
  if (call->place.stream) return parse_stream(call->place.stream, &call->stream);
  OWNED PyObject *capsule = PyObject_GetAttr(call->place.library, names.exchange);
  TRY(capsule);
  call->exchange = exchange_in(capsule);
  TRY(call->exchange ? exchange_stream(call->exchange, call->place.gpu, &call->stream)
                     : ask_current_stream(call->place.library, call->place.gpu, &call->stream));
  call->has_current_stream = call->stream.handle != UNKNOWN_STREAM;
  if (!call->has_current_stream) call->stream.handle = LEGACY_STREAM;
  return true;
}

bool enter_call(Call *call) {
  if (!is_on_gpu(call)) return true;
  TRY(enter_gpu(call->place.gpu, &call->has_pushed_gpu));
  return choose_stream(call) || exit_call(call);
}

bool finish_call(Call *call) {
  for (unsigned i = 0; i < call->other_count; i++) TRY(order_streams(call->stream.handle, call->others[i]));
  return !call->must_wait || is_capturing(call->stream.handle) || wait_for_stream(call->stream.handle);
}

bool exit_call(Call *call) {
  PyObject *type, *value, *traceback;
  PyErr_Fetch(&type, &value, &traceback);
  bool finished = finish_call(call);
  call->other_count = 0;
  call->must_wait = false;
  Py_CLEAR(call->held);
  if (call->has_pushed_gpu) finished &= leave_gpu();
  call->has_pushed_gpu = false;
  if (type) PyErr_Restore(type, value, traceback);
  return finished && !type;
}

bool hold(Call *call, void *object) {
  if (!call->held) call->held = PyList_New(0);
  return call->held && PyList_Append(call->held, object) == 0;
}

static bool follow(Call *call, StreamHandle other) {
  if (other == call->stream.handle) return true;
  call->must_wait |= other == UNKNOWN_STREAM;
  /* A graph cannot depend on work outside it. Whoever launches it orders it. */
  if (other == UNKNOWN_STREAM || (is_capturing(call->stream.handle) && !is_capturing(other))) return true;
  unsigned i = 0;
  while (i < call->other_count && call->others[i] != other) i++;
  call->must_wait |= i == MOST_OTHER_STREAMS;
  if (i == call->other_count && i < MOST_OTHER_STREAMS) call->others[call->other_count++] = other;
  return order_streams(other, call->stream.handle);
}

/* Leaves `stream` as it is if the library has no current one. */
static bool current_stream(const Call *call, PyObject *library, Stream *stream) {
  if (library != call->place.library) return ask_current_stream(library, call->place.gpu, stream);
  if (call->has_current_stream) copy_stream(stream, &call->stream);
  return true;
}

bool use_buffer(Call *call, Buffer *buffer) {
  if (!is_on_gpu(call)) return true;
  StreamHandle own = reachable_handle(&buffer->stream);
  Stream current = {own, 0, NULL};
  TRY(hold(call, buffer) && follow(call, own) && current_stream(call, buffer->place.library, &current));
  OWNED PyObject *owner = current.owner;
  return current.handle == own || (hold(call, or_none(owner)) && follow(call, current.handle));
}

bool adopt_buffer(Call *call, Buffer *buffer, const Place *place) {
  /* An array of a library that is known only by a protocol stays in the order that the protocol gave. */
  bool is_foreign = place->library == hooks.NUMPY;
  copy_place(&buffer->place, is_foreign ? &call->place : place);
  if (!is_on_gpu(call)) return true;
  TRY(is_foreign || current_stream(call, place->library, &buffer->stream));
  return hold(call, buffer) && follow(call, buffer->stream.handle);
}

bool may_wait(const Call *call, const char *doing) {
  if (!is_on_gpu(call) || !is_capturing(call->stream.handle)) return true;
  REFUSE(RuntimeError, "%s waits for the GPU, so it cannot be captured in a CUDA graph", doing);
}

pkm_context context_of(const Call *call) {
  pkm_context context = {.size = sizeof context, .threads = call->threads};
  if (is_on_gpu(call)) context.device = PKM_CUDA;
  memcpy((void *)&context.stream, &call->stream.handle, sizeof context.stream);
  return context;
}
