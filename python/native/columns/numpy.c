/* NumPy's arrays, by the C side of its array interface. Unlike the buffer protocol, that carries times, is open to
 * Python 3.10's stable ABI, and needs none of NumPy's headers. */
#include "python/native/columns/protocols.h"
#include "python/native/hooks.h"

enum { WRITEABLE = 0x400 };

typedef struct {
  int two, axes;
  char kind;
  int item_bytes, flags;
  int64_t *lengths, *strides;
  void *data;
} ArrayInterface;

_Static_assert(sizeof(Py_intptr_t) == sizeof(int64_t), "Packmin needs a 64-bit machine");

Buffer *view_numpy(const char *name, PyObject *array) {
  OWNED PyObject *dtype = PyObject_GetAttr(array, names.dtype);
  ElementType type;
  TRY(dtype && element_type_of(name, dtype, &type));
  OWNED PyObject *capsule = PyObject_GetAttr(array, names.array_struct);
  const ArrayInterface *interface = capsule ? PyCapsule_GetPointer(capsule, NULL) : NULL;
  TRY(interface);
  Shape shape;
  shape.axes = 0;
  for (int i = 0; i < interface->axes; i++) TRY(add_axis(&shape, interface->lengths[i]));

  OWNED Buffer *buffer = new_buffer(array, interface->data, &shape, &type);
  TRY(buffer && set_layout(buffer, interface->strides));
  buffer->owner_is_array = type.code != PKM_BF16 && !type.is_swapped;
  buffer->is_read_only = !(interface->flags & WRITEABLE);
  return retained(buffer);
}

void *numpy_address(PyObject *array) {
  OWNED PyObject *capsule = PyObject_GetAttr(array, names.array_struct);
  const ArrayInterface *interface = capsule ? PyCapsule_GetPointer(capsule, NULL) : NULL;
  return interface ? interface->data : NULL;
}
