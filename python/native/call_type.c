/* A Call as Python sees it: a context manager with the methods that packmin/_native.pyi describes. */
#include "python/native/columns/take.h"
#include "python/native/memory.h"

static PyObject *construct(PyTypeObject *type, PyObject *arguments, PyObject *keywords) {
  (void)type;
  static char *parameters[] = {"place", "threads", NULL};
  PyObject *given, *threads = Py_None;
  Place place = {NULL, ON_CPU, NULL};
  TRY(PyArg_ParseTupleAndKeywords(arguments, keywords, "O!|O", parameters, &PyTuple_Type, &given, &threads));
  TRY(parse_place(given, &place));
  Call *call = new_call(&place, threads);
  clear_place(&place);
  return (PyObject *)call;
}

static PyObject *py_enter(Call *call, PyObject *unused) {
  (void)unused;
  return enter_call(call) ? retained(call) : NULL;
}

static PyObject *py_exit(Call *call, PyObject *unused) {
  (void)unused;
  return exit_call(call) ? none() : NULL;
}

static PyObject *py_take(Call *call, PyObject *arguments) {
  const char *name;
  PyObject *data;
  TRY(PyArg_ParseTuple(arguments, "sO", &name, &data));
  return (PyObject *)take(call, name, data, AS_NUMBERS);
}

static PyObject *py_take_values(Call *call, PyObject *arguments) {
  const char *name;
  PyObject *data, *op;
  TRY(PyArg_ParseTuple(arguments, "sOO", &name, &data, &op));
  return (PyObject *)take(call, name, data, role_under(op));
}

static PyObject *py_take_column(Call *call, PyObject *arguments) {
  const char *name;
  PyObject *data;
  TRY(PyArg_ParseTuple(arguments, "sO", &name, &data));
  return (PyObject *)take_column(call, name, data, ANY_ROWS, "", AS_NUMBERS);
}

static PyObject *py_adopt(Call *call, PyObject *arguments) {
  Buffer *view;
  PyObject *given;
  Place place = {NULL, ON_CPU, NULL};
  TRY(PyArg_ParseTuple(arguments, "O!O!", buffer_type, &view, &PyTuple_Type, &given) && parse_place(given, &place));
  bool adopted = adopt_buffer(call, view, &place);
  clear_place(&place);
  return adopted ? retained(view) : NULL;
}

static PyObject *py_use(Call *call, PyObject *given) {
  Buffer *buffer;
  return PyArg_Parse(given, "O!", buffer_type, &buffer) && use_buffer(call, buffer) ? retained(buffer) : NULL;
}

static PyObject *py_in_one_chunk(Call *call, PyObject *given) {
  Buffer *buffer;
  return PyArg_Parse(given, "O!", buffer_type, &buffer) ? (PyObject *)in_one_chunk(call, buffer) : NULL;
}

static PyObject *py_keep_until_done(Call *call, PyObject *owner) {
  call->must_wait = is_on_gpu(call);
  return hold(call, owner) ? none() : NULL;
}

static PyObject *py_check_room(Call *call, PyObject *arguments) {
  const char *what;
  unsigned long long count;
  unsigned item_bytes;
  TRY(PyArg_ParseTuple(arguments, "sKI", &what, &count, &item_bytes) && reserve(call, what, count, item_bytes));
  call->untouched_bytes -= count * item_bytes;
  return none();
}

static PyObject *py_empty(Call *call, PyObject *arguments) {
  const char *what = "an array";
  PyObject *lengths, *dtype;
  Shape shape;
  ElementType type;
  TRY(PyArg_ParseTuple(arguments, "OO|s", &lengths, &dtype, &what));
  TRY(shape_of("a length", lengths, &shape) && element_type_of(what, dtype, &type));
  return (PyObject *)empty(call, what, &shape, &type);
}

static PyObject *py_copy(Call *call, PyObject *arguments) {
  PyObject *to, *from;
  unsigned long long bytes;
  int waits = false;
  TRY(PyArg_ParseTuple(arguments, "OOK|p", &to, &from, &bytes, &waits));
  void *target = PyLong_AsVoidPtr(to);
  const void *source = PyLong_AsVoidPtr(from);
  TRY(!PyErr_Occurred() && (!waits || may_wait(call, "a copy between the host and the GPU")));
  TRY(copy_bytes(call, target, source, bytes));
  return !waits || !is_on_gpu(call) || wait_for_stream(call->stream.handle) ? none() : NULL;
}

static PyObject *py_give(Call *call, PyObject *given) {
  (void)call;
  Buffer *buffer = NULL;
  return given == Py_None || PyArg_Parse(given, "O!", buffer_type, &buffer) ? give(buffer) : NULL;
}

static PyObject *get_place(Call *call, void *unused) {
  (void)unused;
  return place_tuple(&call->place);
}

static PyMethodDef methods[] = {
    {"__enter__", METHOD(py_enter), METH_NOARGS, NULL},
    {"__exit__", METHOD(py_exit), METH_VARARGS, NULL},
    {"take", METHOD(py_take), METH_VARARGS, NULL},
    {"take_values", METHOD(py_take_values), METH_VARARGS, NULL},
    {"take_column", METHOD(py_take_column), METH_VARARGS, NULL},
    {"adopt", METHOD(py_adopt), METH_VARARGS, NULL},
    {"use", METHOD(py_use), METH_O, NULL},
    {"in_one_chunk", METHOD(py_in_one_chunk), METH_O, NULL},
    {"keep_until_done", METHOD(py_keep_until_done), METH_O, NULL},
    {"check_room", METHOD(py_check_room), METH_VARARGS, NULL},
    {"empty", METHOD(py_empty), METH_VARARGS, NULL},
    {"copy", METHOD(py_copy), METH_VARARGS, NULL},
    {"give", METHOD(py_give), METH_O, NULL},
    {NULL, NULL, 0, NULL},
};

static PyGetSetDef properties[] = {{"place", (getter)get_place, NULL, NULL, NULL}, {NULL, NULL, NULL, NULL, NULL}};

static PyMemberDef members[] = {
    {"gpu", T_INT, offsetof(Call, place.gpu), READONLY, NULL},
    {"stream", T_ULONG, offsetof(Call, stream.handle), READONLY, NULL},
    {NULL, 0, 0, 0, NULL},
};

static PyType_Slot slots[] = {
    {Py_tp_new, SLOT(construct)}, {Py_tp_dealloc, SLOT(destroy_call)},
    {Py_tp_methods, methods},     {Py_tp_getset, properties},
    {Py_tp_members, members},     {0, NULL},
};

PyType_Spec call_spec = {"packmin._native.Call", sizeof(Call), 0, Py_TPFLAGS_DEFAULT, slots};
