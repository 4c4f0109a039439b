#include "python/native/hooks.h"

struct hooks hooks;
struct names names;

static bool keep(PyObject **field, PyObject *object) {
  Py_XDECREF(*field);
  *field = object;
  return object != NULL;
}

PyObject *py_connect(PyObject *self, PyObject *module) {
  (void)self;
#define GET_HOOK(name) TRY(keep(&hooks.name, PyObject_GetAttrString(module, #name)));
#define INTERN(name, text) TRY(keep(&names.name, PyUnicode_InternFromString(text)));
  EACH_HOOK(GET_HOOK)
  EACH_NAME(INTERN)
  return none();
}
