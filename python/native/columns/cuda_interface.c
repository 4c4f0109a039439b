/* The CUDA Array Interface: a dict that describes memory which a GPU can reach. */
#include "python/native/columns/protocols.h"
#include "python/native/hooks.h"

/* Borrowed, and None if the key is absent. */
static PyObject *entry(PyObject *interface, PyObject *key) { return or_none(PyDict_GetItem(interface, key)); }

static bool read_type(const char *name, PyObject *array, PyObject *typestr, ElementType *type) {
  const char *text;
  TRY(PyArg_Parse(typestr, "s", &text));
  /* The interface has no name for bfloat16. */
  bool is_unnamed = strchr(text, 'V') && PyObject_HasAttr(array, names.dtype);
  OWNED PyObject *key = is_unnamed ? PyObject_GetAttr(array, names.dtype) : retained(typestr);
  return key && element_type_of(name, key, type);
}

static bool read_layout(const char *name, PyObject *given, Buffer *buffer) {
  if (given == Py_None) return set_layout(buffer, NULL);
  OWNED PyObject *steps = PySequence_Tuple(given);
  TRY(steps);
  if (PyTuple_Size(steps) != buffer->shape.axes) REFUSE(ValueError, "%s has strides that do not fit its shape", name);
  int64_t strides[MOST_AXES];
  for (int i = 0; i < buffer->shape.axes; i++) strides[i] = PyLong_AsLongLong(PyTuple_GetItem(steps, i));
  return !PyErr_Occurred() && set_layout(buffer, strides);
}

static bool read_address(PyObject *given, void **address) {
  *address = given == Py_None ? NULL : PyLong_AsVoidPtr(given);
  return !PyErr_Occurred();
}

static Buffer *view_cuda_interface(const char *name, PyObject *array) {
  OWNED PyObject *interface = PyObject_GetAttr(array, names.cuda_interface);
  TRY(interface);
  if (!PyDict_Check(interface)) REFUSE(TypeError, "%s has a __cuda_array_interface__ that is not a dict", name);
  if (entry(interface, names.mask) != Py_None) {
    REFUSE(TypeError, "%s is a GPU column with nulls: fill them, and pass which rows to keep as `valid`", name);
  }
  PyObject *address;
  int is_read_only;
  void *data, *stream;
  Shape shape;
  ElementType type;
  TRY(PyArg_Parse(entry(interface, names.data), "(Op)", &address, &is_read_only) && read_address(address, &data));
  TRY(read_address(entry(interface, names.stream), &stream));
  TRY(shape_of("a length", entry(interface, names.shape), &shape));
  TRY(read_type(name, array, entry(interface, names.typestr), &type));

  OWNED Buffer *buffer = new_buffer(array, data, &shape, &type);
  TRY(buffer && read_layout(name, entry(interface, names.strides), buffer));
  TRY(locate_address(data, &buffer->place.gpu, &buffer->is_mapped));
  /* Numba names no stream for its default one, where a kernel may still be running. */
  set_stream(&buffer->stream, stream ? (StreamHandle)stream : LEGACY_STREAM, array);
  buffer->owner_is_array = true;
  buffer->is_read_only = is_read_only;
  return retained(buffer);
}

PyObject *py_view_cuda_interface(PyObject *self, PyObject *arguments) {
  (void)self;
  const char *name;
  PyObject *array;
  TRY(PyArg_ParseTuple(arguments, "sO", &name, &array));
  return (PyObject *)view_cuda_interface(name, array);
}
