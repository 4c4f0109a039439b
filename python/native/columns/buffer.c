#include "python/native/columns/buffer.h"

#include "python/native/hooks.h"

PyTypeObject *buffer_type;

Buffer *new_buffer(PyObject *owner, void *data, const Shape *shape, const ElementType *type) {
  Buffer *buffer = (Buffer *)PyType_GenericAlloc(buffer_type, 0);
  TRY(buffer);
  buffer->data = data;
  buffer->shape = *shape;
  buffer->count = element_count(shape);
  buffer->type = *type;
  buffer->owner = retained(owner);
  set_place(&buffer->place, hooks.NUMPY, ON_CPU, NULL);
  return buffer;
}

bool set_layout(Buffer *buffer, const int64_t *strides) {
  if (buffer->count == 0) return true;
  Shape steps = {.axes = buffer->shape.axes};
  bool is_packed = !buffer->type.is_swapped && (uintptr_t)buffer->data % buffer->type.bytes == 0;
  uint64_t packed = buffer->type.bytes;
  for (int i = steps.axes - 1; i >= 0; i--) {
    steps.lengths[i] = strides ? strides[i] : (int64_t)packed;
    is_packed &= buffer->shape.lengths[i] == 1 || (uint64_t)steps.lengths[i] == packed;
    packed *= (uint64_t)buffer->shape.lengths[i];
  }
  if (!is_packed) buffer->strides = shape_tuple(&steps);
  return is_packed || buffer->strides;
}

pkm_column rows_at(Cursor *cursor, uint64_t row, uint64_t *rows) {
  const Buffer *chunk = cursor->buffer;
  if (!chunk) return (pkm_column){NULL, PKM_NO_TYPE};
  pkm_column column = {NULL, chunk->type.code};
  if (chunk->count == 0 || *rows == 0) return column;
  uint64_t row_bytes = buffer_bytes(chunk) / (uint64_t)chunk->shape.lengths[0];
  uint64_t length;
  if (row < cursor->first_row) *cursor = (Cursor){chunk, 0, 0};
  for (;; cursor->chunk++, cursor->first_row += length) {
    if (cursor->buffer->chunks) chunk = (Buffer *)PyTuple_GetItem(cursor->buffer->chunks, cursor->chunk);
    length = buffer_bytes(chunk) / row_bytes;
    if (row < cursor->first_row + length) break;
  }
  *rows = smaller(*rows, cursor->first_row + length - row);
  column.data = chunk->data + (row - cursor->first_row) * row_bytes;
  return column;
}

/* Buffer(chunks, shape, dtype, missing=None, labels=None): the bytes of packed buffers, with a new meaning. Each chunk
 * holds whole rows. */
static PyObject *join(PyTypeObject *type, PyObject *arguments, PyObject *keywords) {
  (void)type, (void)keywords;
  PyObject *given, *lengths, *dtype, *missing = Py_None, *labels = Py_None;
  Shape shape;
  ElementType element_type;
  TRY(PyArg_ParseTuple(arguments, "OOO|OO", &given, &lengths, &dtype, &missing, &labels));
  OWNED PyObject *chunks = PySequence_Tuple(given);
  TRY(chunks && shape_of("shape", lengths, &shape) && element_type_of("a column", dtype, &element_type));
  const Buffer *chunk = NULL;
  uint64_t bytes = 0;
  for (Py_ssize_t i = 0; i < PyTuple_Size(chunks); i++) {
    TRY(PyArg_Parse(PyTuple_GetItem(chunks, i), "O!", buffer_type, &chunk));
    if (chunk->chunks || chunk->strides) REFUSE(ValueError, "a chunk must be packed");
    bytes += buffer_bytes(chunk);
  }
  if (!chunk || bytes != element_count(&shape) * element_type.bytes) REFUSE(ValueError, "the chunks miss the shape");

  bool is_whole = PyTuple_Size(chunks) == 1;
  Buffer *buffer = new_buffer(chunk->owner, is_whole ? chunk->data : NULL, &shape, &element_type);
  TRY(buffer);
  copy_place(&buffer->place, &chunk->place);
  copy_stream(&buffer->stream, &chunk->stream);
  buffer->is_read_only = chunk->is_read_only;
  replace(is_whole ? &buffer->loan : &buffer->chunks, chunks);
  if (missing != Py_None) buffer->missing = retained(missing);
  if (labels != Py_None) buffer->labels = retained(labels);
  return (PyObject *)buffer;
}

static void destroy(Buffer *buffer) {
  PyObject *held[] = {buffer->loan,   buffer->owner,   buffer->chunks,      buffer->missing,
                      buffer->labels, buffer->strides, buffer->stream.owner};
  for (size_t i = 0; i < sizeof held / sizeof(PyObject *); i++) Py_XDECREF(held[i]);
  clear_place(&buffer->place);
  free_instance((PyObject *)buffer);
}

static PyObject *get_shape(Buffer *buffer, void *unused) {
  (void)unused;
  return shape_tuple(&buffer->shape);
}

static PyObject *get_nbytes(Buffer *buffer, void *unused) {
  (void)unused;
  return PyLong_FromUnsignedLongLong(buffer_bytes(buffer));
}

static PyObject *get_place(Buffer *buffer, void *unused) {
  (void)unused;
  return place_tuple(&buffer->place);
}

static PyObject *get_array(Buffer *buffer, void *unused) {
  (void)unused;
  return buffer->owner_is_array ? retained(buffer->owner) : PyObject_CallFunctionObjArgs(hooks.array_of, buffer, NULL);
}

static PyGetSetDef properties[] = {
    {"shape", (getter)get_shape, NULL, NULL, NULL},
    {"nbytes", (getter)get_nbytes, NULL, NULL, NULL},
    {"place", (getter)get_place, NULL, NULL, NULL},
    {"array", (getter)get_array, NULL, NULL, NULL},
    {NULL, NULL, NULL, NULL, NULL},
};

static PyMemberDef members[] = {
    {"address", T_ULONG, offsetof(Buffer, data), READONLY, NULL},
    {"size", T_ULONGLONG, offsetof(Buffer, count), READONLY, NULL},
    {"dtype", T_OBJECT, offsetof(Buffer, type.dtype), READONLY, NULL},
    {"stream", T_ULONG, offsetof(Buffer, stream.handle), READONLY, NULL},
    {"owner", T_OBJECT, offsetof(Buffer, owner), READONLY, NULL},
    {"chunks", T_OBJECT, offsetof(Buffer, chunks), READONLY, NULL},
    {"missing", T_OBJECT, offsetof(Buffer, missing), READONLY, NULL},
    {"labels", T_OBJECT, offsetof(Buffer, labels), READONLY, NULL},
    {"strides", T_OBJECT, offsetof(Buffer, strides), READONLY, NULL},
    {"is_swapped", T_BOOL, offsetof(Buffer, type.is_swapped), READONLY, NULL},
    {"is_read_only", T_BOOL, offsetof(Buffer, is_read_only), READONLY, NULL},
    {"is_mapped", T_BOOL, offsetof(Buffer, is_mapped), READONLY, NULL},
    {NULL, 0, 0, 0, NULL},
};

static PyType_Slot slots[] = {
    {Py_tp_new, SLOT(join)},
    {Py_tp_dealloc, SLOT(destroy)},
    {Py_tp_getset, properties},
    {Py_tp_members, members},
    {0, NULL},
};

PyType_Spec buffer_spec = {"packmin._native.Buffer", sizeof(Buffer), 0, Py_TPFLAGS_DEFAULT, slots};
