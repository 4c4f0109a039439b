#include "python/native/memory.h"

#include "python/native/hooks.h"
#include "python/native/slices.h"

enum {
  SMALL_BYTES = 1 << 24,  /* not worth asking how much memory there is */
  SMALL_RESULT = 1 << 14, /* elements: making the arrays takes longer than filling them */
};

bool reserve(Call *call, const char *what, uint64_t count, unsigned item_bytes) {
  if (count > SMALL_BYTES || count * item_bytes + call->untouched_bytes > SMALL_BYTES) {
    OWNED PyObject *checked =
        PyObject_CallFunction(hooks.check_room, "NsKIK", place_tuple(&call->place), what, (unsigned long long)count,
                              item_bytes, (unsigned long long)call->untouched_bytes);
    TRY(checked);
  }
  call->untouched_bytes += count * item_bytes;
  return true;
}

/* An array that the call's library has just made, on the call's stream. */
static Buffer *own_buffer(Call *call, PyObject *array, void *data, const Shape *shape, const ElementType *type) {
  OWNED Buffer *buffer = PyErr_Occurred() ? NULL : new_buffer(array, data, shape, type);
  TRY(buffer);
  buffer->owner_is_array = true;
  /* A library without a current stream says by its protocol where the array is, and where its work goes. */
  if (is_on_gpu(call) && !call->has_current_stream) {
    const Buffer *view = (Buffer *)PyObject_CallMethod(call->place.library, "view", "sOK", "an array", array,
                                                       (unsigned long long)call->stream.handle);
    TRY(view);
    buffer->loan = (PyObject *)view;
    buffer->data = view->data;
    copy_stream(&buffer->stream, &view->stream);
  }
  return adopt_buffer(call, buffer, &call->place) ? retained(buffer) : NULL;
}

/* The library's methods give each array followed by its address. */
static Buffer *buffer_in(Call *call, PyObject *made, Py_ssize_t at, const Shape *shape, const ElementType *type) {
  TRY(made);
  return own_buffer(call, PyTuple_GetItem(made, at), PyLong_AsVoidPtr(PyTuple_GetItem(made, at + 1)), shape, type);
}

static Buffer *allocate(Call *call, const Shape *shape, const ElementType *type) {
  OWNED PyObject *lengths = shape_tuple(shape);
  TRY(lengths);
  if (!is_on_gpu(call)) {
    OWNED PyObject *array = PyObject_CallFunctionObjArgs(hooks.empty, lengths, type->dtype, NULL);
    return array ? own_buffer(call, array, numpy_address(array), shape, type) : NULL;
  }
  OWNED PyObject *gpu = PyLong_FromLong(call->place.gpu);
  TRY(gpu);
  OWNED PyObject *made = PyObject_CallMethodObjArgs(call->place.library, names.gpu_empty, lengths, type->dtype, gpu,
                                                    or_none(call->place.stream), NULL);
  return buffer_in(call, made, 0, shape, type);
}

Buffer *empty(Call *call, const char *what, const Shape *shape, const ElementType *type) {
  return reserve(call, what, element_count(shape), type->bytes) ? allocate(call, shape, type) : NULL;
}

static const ElementType *int64_type(void) {
  static ElementType type;
  return type.dtype || element_type_named("an array", "int64", &type) ? &type : NULL;
}

Buffer *empty_integers(Call *call, const char *what, const Shape *shape) {
  return int64_type() ? empty(call, what, shape, int64_type()) : NULL;
}

void release_pair(Pair *pair) {
  Py_XDECREF((PyObject *)pair->values);
  Py_XDECREF((PyObject *)pair->numbers);
}

/* None if the library makes them one by one. Large ones always are, so that neither keeps the other's memory alive. */
static PyObject *make_together(Call *call, const Shape *shape, const ElementType *type) {
  uint64_t count = element_count(shape);
  if (!is_on_gpu(call) || call->exchange || !type->dtype || count == 0 || count > SMALL_RESULT) return none();
  OWNED PyObject *lengths = shape_tuple(shape);
  OWNED PyObject *number = lengths ? PyLong_FromUnsignedLongLong(count) : NULL;
  TRY(number);
  return PyObject_CallMethodObjArgs(call->place.library, names.gpu_pair, lengths, type->dtype, number, NULL);
}

bool empty_pair(Call *call, const Shape *shape, const ElementType *type, Pair *pair) {
  TRY(int64_type() && reserve(call, "the result", element_count(shape), 8 + type->bytes));
  OWNED PyObject *made = make_together(call, shape, type);
  TRY(made);
  pair->numbers = made == Py_None ? allocate(call, shape, int64_type()) : buffer_in(call, made, 2, shape, int64_type());
  if (!pair->numbers || !type->dtype) return pair->numbers;
  pair->values = made == Py_None ? allocate(call, shape, type) : buffer_in(call, made, 0, shape, type);
  return pair->values;
}

/* Bare memory takes a fraction of the time that an array object does. None if there is no such way. */
static PyObject *bare_memory(Call *call, uint64_t bytes, void **data) {
  if (!is_on_gpu(call)) {
    if (bytes > SMALL_RESULT * sizeof(pkm_wide)) return none(); /* NumPy asks for huge pages, which speed a table up */
    PyObject *owner = PyByteArray_FromStringAndSize(NULL, (Py_ssize_t)bytes + 15);
    char *start = owner ? PyByteArray_AsString(owner) : NULL;
    *data = past(start, -(uintptr_t)start % 16, 1);
    return owner;
  }
  if (call->exchange) {
    /* If there is no room, the attempt at an array raises the exception that the library's users expect. */
    PyObject *owner = exchange_allocate(call->exchange, call->place.gpu, bytes, data);
    return owner || PyErr_Occurred() ? owner : none();
  }
  OWNED PyObject *size = PyLong_FromUnsignedLongLong(bytes);
  PyObject *made = size ? PyObject_CallMethodObjArgs(call->place.library, names.gpu_scratch, size, NULL) : NULL;
  if (made && made != Py_None) *data = PyLong_AsVoidPtr(PyTuple_GetItem(made, 1));
  return made;
}

bool scratch(Call *call, uint64_t bytes, char **data) {
  void *address = NULL;
  *data = NULL;
  if (bytes == 0) return true;
  OWNED PyObject *owner = bare_memory(call, bytes, &address);
  if (owner == Py_None) {
    Shape shape = {1, {(int64_t)((bytes + 7) / 8)}};
    OWNED Buffer *buffer = int64_type() ? allocate(call, &shape, int64_type()) : NULL;
    address = data_of(buffer);
    replace(&owner, buffer);
  }
  *data = address;
  return owner && hold(call, owner);
}

bool copy_bytes(Call *call, void *to, const void *from, uint64_t bytes) {
  if (is_on_gpu(call)) return queue_copy(to, from, bytes, call->stream.handle);
  EACH_SLICE(slice, call, bytes, 1) {
    if (slice.count) WITHOUT_GIL(memmove((char *)to + slice.first, (const char *)from + slice.first, slice.count));
  }
  return !PyErr_Occurred();
}

bool zero_bytes(Call *call, void *data, uint64_t bytes) {
  if (is_on_gpu(call)) return queue_zeroing(data, bytes, call->stream.handle);
  EACH_SLICE(slice, call, bytes, 1) {
    if (slice.count) WITHOUT_GIL(memset((char *)data + slice.first, 0, slice.count));
  }
  return !PyErr_Occurred();
}

PyObject *give(const Buffer *buffer) {
  if (!buffer) return none();
  if (buffer->place.gpu != ON_CPU) return retained(buffer->owner);
  OWNED PyObject *array =
      buffer->owner_is_array ? retained(buffer->owner) : PyObject_GetAttrString((PyObject *)buffer, "array");
  if (!array || (buffer->place.library == hooks.NUMPY && buffer->type.code != PKM_BF16)) return retained(array);
  return PyObject_CallMethodObjArgs(buffer->place.library, names.from_host, array, NULL);
}
