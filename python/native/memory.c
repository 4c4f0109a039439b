#include "python/native/memory.h"

#include "python/native/hooks.h"
#include "python/native/slices.h"

enum { SMALL_BYTES = 1 << 24 }; /* not worth asking how much memory there is */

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

/* The library's methods give (owner, address). */
static PyObject *owner_of(PyObject *pair, void **data) {
  PyObject *owner;
  unsigned long long address;
  TRY(pair && PyArg_ParseTuple(pair, "OK", &owner, &address));
  memcpy((void *)data, &address, sizeof *data);
  return owner;
}

static Buffer *allocate(Call *call, const Shape *shape, const ElementType *type) {
  OWNED PyObject *lengths = shape_tuple(shape);
  TRY(lengths);
  if (!is_on_gpu(call)) {
    OWNED PyObject *array = PyObject_CallFunctionObjArgs(hooks.empty, lengths, type->dtype, NULL);
    Buffer *buffer = array ? view_numpy("an array", array) : NULL;
    TRY(buffer);
    buffer->owner_is_array = true;
    buffer->is_read_only = false;
    copy_place(&buffer->place, &call->place);
    return buffer;
  }
  OWNED PyObject *gpu = PyLong_FromLong(call->place.gpu);
  TRY(gpu);
  OWNED PyObject *pair = PyObject_CallMethodObjArgs(call->place.library, names.gpu_empty, lengths, type->dtype, gpu,
                                                    or_none(call->place.stream), NULL);
  void *data;
  PyObject *array = owner_of(pair, &data);
  OWNED Buffer *buffer = array ? new_buffer(array, data, shape, type) : NULL;
  TRY(buffer);
  buffer->owner_is_array = true;
  /* A library without a current stream says by its protocol where the array's work goes. */
  if (!call->has_current_stream) {
    OWNED PyObject *view = PyObject_CallMethod(call->place.library, "view", "sOK", "an array", array,
                                               (unsigned long long)call->stream.handle);
    TRY(view);
    buffer->loan = retained(view);
    buffer->data = ((Buffer *)view)->data;
    copy_stream(&buffer->stream, &((Buffer *)view)->stream);
  }
  return adopt_buffer(call, buffer, &call->place) ? retained(buffer) : NULL;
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

/* Bare memory takes a fraction of the time that an array object does. None if the library has no such way. */
static PyObject *bare_gpu_memory(Call *call, uint64_t bytes, void **data) {
  if (call->exchange) {
    /* If there is no room, the attempt at an array raises the exception that the library's users expect. */
    PyObject *owner = exchange_allocate(call->exchange, call->place.gpu, bytes, data);
    return owner || PyErr_Occurred() ? owner : none();
  }
  OWNED PyObject *size = PyLong_FromUnsignedLongLong(bytes);
  OWNED PyObject *pair = size ? PyObject_CallMethodObjArgs(call->place.library, names.gpu_scratch, size, NULL) : NULL;
  return retained(pair == Py_None ? pair : owner_of(pair, data));
}

bool scratch(Call *call, uint64_t bytes, char **data) {
  void *address = NULL;
  *data = NULL;
  if (bytes == 0) return true;
  OWNED PyObject *owner = is_on_gpu(call) ? bare_gpu_memory(call, bytes, &address) : none();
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

PyObject *give_pair(const Buffer *values, const Buffer *numbers) {
  OWNED PyObject *first = give(values);
  OWNED PyObject *second = first ? give(numbers) : NULL;
  return second ? PyTuple_Pack(2, first, second) : NULL;
}
