/* Arrow's C data, stream and device interfaces, as Python tuples that keep the producer's memory alive. The structs
 * follow its ABI. */
#include "python/native/columns/protocols.h"

enum { DICTIONARY_IS_ORDERED = 1 };
enum { CPU = 1, CUDA = 2, CUDA_HOST = 3, CUDA_MANAGED = 13 };

typedef struct Schema {
  const char *format, *name, *metadata;
  int64_t flags, child_count;
  struct Schema **children, *dictionary;
  void (*release)(struct Schema *);
  void *private_data;
} Schema;

typedef struct Array {
  int64_t length, null_count, offset, buffer_count, child_count;
  void **buffers;
  struct Array **children, *dictionary;
  void (*release)(struct Array *);
  void *private_data;
} Array;

typedef struct {
  Array array;
  int64_t device_id;
  int32_t device_type;
  void **event;
  int64_t reserved[3];
} DeviceArray;

/* Each returns an errno. In a device's stream, `self` is the DeviceStream and `out` a DeviceArray. */
typedef struct {
  int (*get_schema)(void *self, Schema *out);
  int (*get_next)(void *self, void *out);
  const char *(*get_last_error)(void *self);
  void (*release)(void *self);
  void *private_data;
} ArrayStream;

typedef struct {
  int32_t device_type;
  ArrayStream functions;
} DeviceStream;

/* Metadata is a count of pairs, and then each key and value after its length. */
static const char *next_text(const char **metadata, int32_t *length) {
  memcpy(length, *metadata, sizeof *length);
  *metadata += sizeof *length + (size_t)*length;
  return *metadata - *length;
}

static PyObject *extension_name(const char *metadata) {
  static const char wanted[] = "ARROW:extension:name";
  int32_t pairs = 0;
  if (metadata) {
    memcpy(&pairs, metadata, sizeof pairs);
    metadata += sizeof pairs;
  }
  for (int32_t key_length, length; pairs > 0; pairs--) {
    const char *key = next_text(&metadata, &key_length);
    const char *value = next_text(&metadata, &length);
    if (key_length == sizeof wanted - 1 && memcmp(key, wanted, sizeof wanted - 1) == 0) {
      return PyUnicode_FromStringAndSize(value, length);
    }
  }
  return none();
}

typedef PyObject *Converter(const void *item);

static PyObject *tuple_of(const void *items, int64_t count, Converter *convert) {
  OWNED PyObject *tuple = PyTuple_New(count);
  TRY(tuple);
  for (int64_t i = 0; i < count; i++) {
    PyObject *item = convert(((const void *const *)items)[i]);
    TRY(item && PyTuple_SetItem(tuple, i, item) == 0);
  }
  return retained(tuple);
}

static PyObject *schema_tuple(const void *item) {
  const Schema *schema = item;
  if (!schema) return none();
  OWNED PyObject *children = tuple_of((const void *)schema->children, schema->child_count, schema_tuple);
  OWNED PyObject *dictionary = children ? schema_tuple(schema->dictionary) : NULL;
  TRY(dictionary);
  PyObject *is_ordered = schema->flags & DICTIONARY_IS_ORDERED ? Py_True : Py_False;
  return Py_BuildValue("sNOOO", schema->format, extension_name(schema->metadata), is_ordered, children, dictionary);
}

static PyObject *address_number(const void *address) { return PyLong_FromSize_t((size_t)address); }

static PyObject *array_tuple(const void *item) {
  const Array *array = item;
  if (!array) return none();
  OWNED PyObject *children = tuple_of((const void *)array->children, array->child_count, array_tuple);
  OWNED PyObject *dictionary = children ? array_tuple(array->dictionary) : NULL;
  TRY(dictionary);
  return Py_BuildValue("LLLNOO", (long long)array->length, (long long)array->offset, (long long)array->null_count,
                       tuple_of((const void *)array->buffers, array->buffer_count, address_number), children,
                       dictionary);
}

/* Managed memory has no device of its own here, but its buffers do. */
static const void *any_buffer(const Array *array) {
  if (array->buffer_count > 1) return array->buffers[1];
  return array->child_count ? any_buffer(array->children[0]) : NULL;
}

/* (array, owner, gpu), once the producer's work on it is done. `device` is NULL in the interfaces for the CPU. */
static PyObject *chunk_tuple(const Array *array, const DeviceArray *device, PyObject *owner) {
  if (!array->release) REFUSE(ValueError, "an Arrow array has been released already");
  int type = device ? device->device_type : CPU;
  if (type != CPU && type != CUDA && type != CUDA_HOST && type != CUDA_MANAGED) {
    REFUSE(ValueError, "a column is on Arrow device %d, but must be on the CPU or a CUDA GPU", type);
  }
  int gpu = type == CUDA ? (int)device->device_id : ON_CPU;
  bool is_mapped;
  TRY(type != CUDA_MANAGED || locate_address(any_buffer(array), &gpu, &is_mapped));
  TRY(type == CPU || !device->event || wait_for_event(*device->event));
  return Py_BuildValue("NON", array_tuple(array), owner, gpu == ON_CPU ? none() : PyLong_FromLong(gpu));
}

/* The capsules are kept and never consumed, so their own destructors release them. */
static PyObject *view_array(PyObject *capsules, bool has_device) {
  PyObject *first, *second;
  TRY(PyArg_Parse(capsules, "(OO)", &first, &second));
  const Schema *schema = PyCapsule_GetPointer(first, "arrow_schema");
  const void *array = schema ? PyCapsule_GetPointer(second, has_device ? "arrow_device_array" : "arrow_array") : NULL;
  OWNED PyObject *chunk = array ? chunk_tuple(array, has_device ? array : NULL, second) : NULL;
  TRY(chunk);
  return Py_BuildValue("N[O]", schema_tuple(schema), chunk);
}

static void release_chunk(PyObject *owner) {
  Array *array = PyCapsule_GetPointer(owner, NULL);
  if (array->release) KEEPING_EXCEPTION(array->release(array));
  PyMem_Free(array);
}

static bool stream_succeeded(const ArrayStream *functions, void *self, int code) {
  if (code == 0) return true;
  const char *reason = functions->get_last_error(self);
  REFUSE(RuntimeError, "an Arrow stream failed: %s", reason ? reason : strerror(code));
}

/* None at the stream's end. */
static PyObject *next_chunk(const ArrayStream *functions, void *self, bool has_device) {
  DeviceArray *chunk = PyMem_Calloc(1, sizeof *chunk);
  if (!chunk) return PyErr_NoMemory();
  OWNED PyObject *owner = PyCapsule_New(chunk, NULL, release_chunk);
  if (!owner) PyMem_Free(chunk);
  TRY(owner);
  int code;
  WITHOUT_GIL(code = functions->get_next(self, chunk));
  TRY(stream_succeeded(functions, self, code));
  return chunk->array.release ? chunk_tuple(&chunk->array, has_device ? chunk : NULL, owner) : none();
}

static PyObject *view_stream(PyObject *capsule, bool has_device) {
  void *self = PyCapsule_GetPointer(capsule, has_device ? "arrow_device_array_stream" : "arrow_array_stream");
  TRY(self);
  const ArrayStream *functions = has_device ? &((DeviceStream *)self)->functions : self;
  if (!functions->release) REFUSE(ValueError, "an Arrow stream has been released already");
  Schema schema;
  int code;
  WITHOUT_GIL(code = functions->get_schema(self, &schema));
  TRY(stream_succeeded(functions, self, code));
  OWNED PyObject *described = schema_tuple(&schema);
  schema.release(&schema);
  OWNED PyObject *chunks = described ? PyList_New(0) : NULL;
  TRY(chunks);
  for (;;) {
    OWNED PyObject *chunk = next_chunk(functions, self, has_device);
    if (chunk == Py_None) return PyTuple_Pack(2, described, chunks);
    TRY(chunk && PyList_Append(chunks, chunk) == 0 && PyErr_CheckSignals() == 0);
  }
}

PyObject *py_view_arrow(PyObject *self, PyObject *data) {
  (void)self;
  /* The device's forms come first: a GPU's column answers the others with a copy. */
  static const struct {
    const char *method;
    PyObject *(*view)(PyObject *exported, bool has_device);
    bool has_device;
  } forms[] = {
      {"__arrow_c_device_array__", view_array, true},
      {"__arrow_c_device_stream__", view_stream, true},
      {"__arrow_c_array__", view_array, false},
      {"__arrow_c_stream__", view_stream, false},
  };
  size_t i = 0;
  while (i + 1 < sizeof forms / sizeof *forms && !PyObject_HasAttrString(data, forms[i].method)) i++;
  OWNED PyObject *exported = PyObject_CallMethod(data, forms[i].method, NULL);
  return exported ? forms[i].view(exported, forms[i].has_device) : NULL;
}
