/* DLPack: its C exchange API, and its capsules of version 1 and before. The structs follow its ABI. */
#include "python/native/columns/protocols.h"
#include "python/native/hooks.h"

enum { MAJOR_VERSION = 1, READ_ONLY = 1 };
enum { CPU = 1, CUDA = 2, CUDA_HOST = 3, CUDA_MANAGED = 13 };
enum { INT, UINT, FLOAT, OPAQUE, BFLOAT, COMPLEX, BOOL, CODES };

typedef struct {
  void *data;
  int32_t device_type, device_id;
  int32_t axes;
  uint8_t code, bits;
  uint16_t lanes;
  int64_t *lengths, *strides; /* in elements */
  uint64_t byte_offset;
} Tensor;

typedef struct Managed {
  uint32_t major, minor;
  void *manager;
  void (*deleter)(struct Managed *);
  uint64_t flags;
  Tensor tensor;
} Managed;

/* Each function returns 0 for success. */
struct Exchange {
  uint32_t major, minor;
  const Exchange *older;
  int (*allocate)(Tensor *prototype, Managed **out, void *error_context,
                  void (*set_error)(void *error_context, const char *kind, const char *message));
  int (*export_managed)(void *array, Managed **out);
  void *import_managed, *export_borrowed;
  int (*current_stream)(int32_t device_type, int32_t device_id, void **stream);
};

const Exchange *exchange_in(PyObject *capsule) {
  const char *label = "dlpack_exchange_api";
  const Exchange *exchange = PyCapsule_IsValid(capsule, label) ? PyCapsule_GetPointer(capsule, label) : NULL;
  while (exchange && exchange->major != MAJOR_VERSION) exchange = exchange->older;
  return exchange;
}

static void delete_managed(PyObject *loan) {
  Managed *managed = PyCapsule_GetPointer(loan, NULL);
  if (managed->deleter) KEEPING_EXCEPTION(managed->deleter(managed));
}

static PyObject *loan_of(Managed *managed) {
  PyObject *loan = PyCapsule_New(managed, NULL, delete_managed);
  if (!loan && managed->deleter) managed->deleter(managed);
  return loan;
}

static bool read_type(const char *name, PyObject *array, const Tensor *tensor, ElementType *type) {
  static const char *const stems[CODES] = {"int", "uint", "float", NULL, "bfloat", "complex", "bool"};
  static ElementType known[CODES][256 / 8];
  if (tensor->lanes != 1 || tensor->code >= CODES || !stems[tensor->code] || tensor->bits % 8) {
    bool is_named = PyObject_HasAttr(array, names.dtype);
    OWNED PyObject *dtype = is_named ? PyObject_GetAttr(array, names.dtype) : PyLong_FromLong(tensor->code);
    TRY(dtype);
    REFUSE(TypeError, "%s has dtype %S, which is not supported", name, dtype);
  }
  ElementType *found = &known[tensor->code][tensor->bits / 8];
  if (!found->dtype) {
    bool is_bool = tensor->code == BOOL && tensor->bits == 8;
    OWNED PyObject *key = PyUnicode_FromFormat(is_bool ? "%s" : "%s%d", stems[tensor->code], tensor->bits);
    TRY(key && element_type_of(name, key, found));
  }
  *type = *found;
  return true;
}

static bool read_device(const char *name, const Tensor *tensor, Buffer *buffer) {
  switch (tensor->device_type) {
    case CPU:
    case CUDA_HOST: return true;
    case CUDA: buffer->place.gpu = tensor->device_id; return true;
    /* DLPack gives 0 as the device of all managed memory. */
    case CUDA_MANAGED: return locate_address(buffer->data, &buffer->place.gpu, &buffer->is_mapped);
    default:
      REFUSE(ValueError, "%s is on DLPack device %d, but must be on the CPU or a CUDA GPU", name, tensor->device_type);
  }
}

static Buffer *view_tensor(const char *name, PyObject *array, PyObject *loan, const Tensor *tensor, uint64_t flags) {
  ElementType type;
  Shape shape;
  int64_t strides[MOST_AXES];
  TRY(read_type(name, array, tensor, &type));
  shape.axes = 0;
  for (int i = 0; i < tensor->axes; i++) {
    TRY(add_axis(&shape, tensor->lengths[i]));
    if (tensor->strides) strides[i] = tensor->strides[i] * type.bytes;
  }
  OWNED Buffer *buffer =
      new_buffer(array, tensor->data ? (char *)tensor->data + tensor->byte_offset : NULL, &shape, &type);
  TRY(buffer && set_layout(buffer, tensor->strides ? strides : NULL) && read_device(name, tensor, buffer));
  if (buffer->count && !buffer->data)
    REFUSE(TypeError, "%s is a %S, which has no memory of its own", name, Py_TYPE(array));
  buffer->loan = retained(loan);
  buffer->owner_is_array = buffer->place.gpu != ON_CPU;
  buffer->is_read_only = flags & READ_ONLY;
  return retained(buffer);
}

static Buffer *view_managed(const char *name, PyObject *array, PyObject *loan, const Managed *managed) {
  if (managed->major != MAJOR_VERSION) REFUSE(TypeError, "%s has DLPack version %u, not 1", name, managed->major);
  return view_tensor(name, array, loan, &managed->tensor, managed->flags);
}

bool exchange_stream(const Exchange *exchange, int gpu, Stream *stream) {
  void *handle;
  TRY(exchange->current_stream(CUDA, gpu, &handle) == 0);
  set_stream(stream, handle ? (StreamHandle)handle : LEGACY_STREAM, NULL);
  return true;
}

static Buffer *view_exchanged(const char *name, PyObject *array, const Exchange *exchange) {
  Managed *managed;
  TRY(exchange->export_managed(array, &managed) == 0);
  OWNED PyObject *loan = loan_of(managed);
  OWNED Buffer *buffer = loan ? view_managed(name, array, loan, managed) : NULL;
  TRY(buffer && (buffer->place.gpu == ON_CPU || exchange_stream(exchange, buffer->place.gpu, &buffer->stream)));
  return retained(buffer);
}

static PyObject *export_capsule(PyObject *array, PyObject *consumer) {
  OWNED PyObject *method = PyObject_GetAttrString(array, "__dlpack__");
  OWNED PyObject *nothing = method ? PyTuple_New(0) : NULL;
  OWNED PyObject *keywords =
      nothing ? Py_BuildValue("{sOs(ii)}", "stream", consumer, "max_version", MAJOR_VERSION, 0) : NULL;
  TRY(keywords);
  PyObject *capsule = PyObject_Call(method, nothing, keywords);
  if (capsule || !PyErr_ExceptionMatches(PyExc_TypeError)) return capsule;
  PyErr_Clear(); /* a producer from before version 1 */
  return PyDict_DelItemString(keywords, "max_version") == 0 ? PyObject_Call(method, nothing, keywords) : NULL;
}

Buffer *view_dlpack(const char *name, PyObject *array, PyObject *consumer) {
  OWNED PyObject *offered = PyObject_GetAttr((PyObject *)Py_TYPE(array), names.exchange_api);
  if (!offered) PyErr_Clear();
  const Exchange *exchange = offered ? exchange_in(offered) : NULL;
  if (exchange) return view_exchanged(name, array, exchange);

  /* The capsule is kept and never consumed, so its own destructor lets the array go. */
  OWNED PyObject *capsule = export_capsule(array, consumer);
  TRY(capsule);
  if (PyCapsule_IsValid(capsule, "dltensor_versioned")) {
    return view_managed(name, array, capsule, PyCapsule_GetPointer(capsule, "dltensor_versioned"));
  }
  const Tensor *tensor = PyCapsule_GetPointer(capsule, "dltensor");
  return tensor ? view_tensor(name, array, capsule, tensor, 0) : NULL;
}

static void ignore_error(void *context, const char *kind, const char *message) {
  (void)context, (void)kind, (void)message;
}

PyObject *exchange_allocate(const Exchange *exchange, int gpu, uint64_t bytes, void **data) {
  int64_t length = (int64_t)bytes;
  Tensor prototype = {NULL, CUDA, gpu, 1, UINT, 8, 1, &length, NULL, 0};
  Managed *managed;
  int failed;
  WITHOUT_GIL(failed = exchange->allocate(&prototype, &managed, NULL, ignore_error));
  TRY(!failed);
  *data = (char *)managed->tensor.data + managed->tensor.byte_offset;
  return loan_of(managed);
}

PyObject *py_view_dlpack(PyObject *self, PyObject *arguments) {
  (void)self;
  const char *name;
  PyObject *array, *consumer;
  TRY(PyArg_ParseTuple(arguments, "sOO", &name, &array, &consumer));
  return (PyObject *)view_dlpack(name, array, consumer);
}
