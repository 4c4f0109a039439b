#include "python/native/types.h"

#include "python/native/hooks.h"

typedef struct {
  char kind;
  unsigned bytes;
  pkm_type code;
} TypeCode;

/* The package's bfloat16 is a record, whose kind is V. */
static const TypeCode CODES[] = {
    {'f', 2, PKM_F16}, {'V', 2, PKM_BF16}, {'f', 4, PKM_F32}, {'f', 8, PKM_F64},    {'i', 1, PKM_I8},
    {'i', 2, PKM_I16}, {'i', 4, PKM_I32},  {'i', 8, PKM_I64}, {'u', 1, PKM_U8},     {'u', 2, PKM_U16},
    {'u', 4, PKM_U32}, {'u', 8, PKM_U64},  {'b', 1, PKM_U8},  {'M', 8, PKM_TIME64}, {'m', 8, PKM_TIME64},
};

/* The cache's entry for a key: the bytes of its ElementType, and the dtype that they point to. */
static PyObject *new_entry(const char *name, PyObject *key) {
  OWNED PyObject *described = PyObject_CallFunction(hooks.element_type, "O", key);
  ElementType type = {.code = PKM_NO_TYPE};
  int kind, is_swapped;
  TRY(described && PyArg_ParseTuple(described, "OCIp", &type.dtype, &kind, &type.bytes, &is_swapped));
  type.kind = (char)kind;
  type.is_swapped = is_swapped;
  for (size_t i = 0; i < sizeof CODES / sizeof *CODES; i++) {
    if (CODES[i].kind == kind && CODES[i].bytes == type.bytes) type.code = CODES[i].code;
  }
  if (type.code == PKM_NO_TYPE) {
    REFUSE(TypeError, "%s has dtype %S, but must be bool, an integer, a float of 16 to 64 bits, or a time", name,
           type.dtype);
  }
  return Py_BuildValue("y#O", (const char *)&type, (Py_ssize_t)sizeof type, type.dtype);
}

bool element_type_of(const char *name, PyObject *key, ElementType *type) {
  static PyObject *cache;
  if (!cache) cache = PyDict_New();
  TRY(cache);
  PyObject *entry = PyDict_GetItemWithError(cache, key);
  if (!entry) {
    TRY(!PyErr_Occurred());
    OWNED PyObject *made = new_entry(name, key);
    /* Another thread may have made it meanwhile, and borrowed from its own. */
    OWNED PyObject *kept = made ? PyObject_CallMethod(cache, "setdefault", "OO", key, made) : NULL;
    TRY(kept);
    entry = kept;
  }
  memcpy(type, PyBytes_AsString(PyTuple_GetItem(entry, 0)), sizeof *type);
  return true;
}

bool element_type_named(const char *name, const char *key, ElementType *type) {
  OWNED PyObject *text = PyUnicode_FromString(key);
  return text && element_type_of(name, text, type);
}

int same_type(const ElementType *a, const ElementType *b) {
  if (a->code != b->code || a->kind != b->kind) return 0;
  return a->code == PKM_TIME64 ? PyObject_RichCompareBool(a->dtype, b->dtype, Py_EQ) : 1;
}

PyObject *type_name(const ElementType *type) {
  return PyObject_CallFunctionObjArgs(hooks.type_name, or_none(type->dtype), NULL);
}

bool fill_of(PyObject *given, const ElementType *type, Fill *fill) {
  *fill = (Fill){NULL, 0};
  if (given == Py_None || !type->dtype) return true;
  fill->value = &fill->bytes;
  if (PyLong_CheckExact(given) && type->code != PKM_TIME64 && PyObject_Not(given)) return true;
  OWNED PyObject *bytes = PyObject_CallFunctionObjArgs(hooks.fill_of, given, type->dtype, NULL);
  const char *value = bytes ? PyBytes_AsString(bytes) : NULL;
  TRY(value);
  memcpy(&fill->bytes, value, type->bytes);
  return true;
}
