#include "python/native/calls/batch.h"

#include "python/native/columns/take.h"

PyTypeObject *batch_type;

ElementType value_type(const Batch *batch) {
  return batch->columns[VALUES] ? batch->columns[VALUES]->type : (ElementType){.code = PKM_NO_TYPE};
}

static Batch *new_batch(Call *call, PyObject *out_of_range, PyObject *strategy) {
  static const Choice policies[] = {
      {"raise", PKM_RAISE}, {"skip_negative", PKM_SKIP_NEGATIVE}, {"skip", PKM_SKIP}, {NULL, 0}};
  static const Choice strategies[] = {
      {"auto", PKM_STRATEGY_AUTO}, {"cas", PKM_STRATEGY_CAS}, {"lock", PKM_STRATEGY_LOCK}, {NULL, 0}};
  int policy, chosen;
  TRY(choose("out_of_range", out_of_range, policies, &policy) && choose("strategy", strategy, strategies, &chosen));
  Batch *batch = (Batch *)PyType_GenericAlloc(batch_type, 0);
  TRY(batch);
  batch->call = retained(call);
  batch->out_of_range = (pkm_out_of_range)policy;
  batch->strategy = (pkm_strategy)chosen;
  return batch;
}

/* The first column gives the batch its rows. The others may be None. */
static bool add_column(Batch *batch, int which, const char *name, PyObject *data, const char *role) {
  bool is_first = which == X || (which == INDEX && !batch->columns[X]);
  if (data == Py_None && !is_first && which != Y) return true;
  const char *kinds = which == INDEX ? "iu" : which == VALID ? "b" : "";
  Buffer *column = take_column(batch->call, name, data, is_first ? ANY_ROWS : (int64_t)batch->rows, kinds, role);
  batch->columns[which] = *kinds ? column : as_values(batch->call, column);
  TRY(batch->columns[which]);
  batch->rows = batch->columns[which]->count;
  return true;
}

static bool add_features(Batch *batch, PyObject *data, const char *role) {
  if (data == Py_None) return true;
  const Buffer *values = batch->columns[VALUES] = as_values(batch->call, take(batch->call, "values", data, role));
  TRY(values);
  unsigned long long rows = batch->rows;
  if (values->shape.axes < 1 || values->shape.axes > 2 || (uint64_t)values->shape.lengths[0] != rows) {
    OWNED PyObject *shape = shape_tuple(&values->shape);
    TRY(shape);
    REFUSE(ValueError, "values has shape %S, but must have shape (%llu,) or (%llu, F)", shape, rows, rows);
  }
  if (rows && features_of(values) > UINT32_MAX) REFUSE(ValueError, "values has more than 2^32 - 1 features");
  return true;
}

PyObject *py_by_index(PyObject *self, PyObject *arguments) {
  (void)self;
  Call *call;
  PyObject *index, *values, *valid, *out_of_range, *strategy, *op;
  TRY(PyArg_ParseTuple(arguments, "O!OOOOOO", call_type, &call, &index, &values, &valid, &out_of_range, &strategy,
                       &op));
  OWNED Batch *batch = new_batch(call, out_of_range, strategy);
  TRY(batch && add_column(batch, INDEX, "index", index, AS_KEYS) && add_features(batch, values, role_under(op)));
  return add_column(batch, VALID, "valid", valid, AS_NUMBERS) ? retained(batch) : NULL;
}

/* From (lo, hi, pixels, scale). */
static bool parse_axis(PyObject *given, const char *pixels_name, const char *scale_name, pkm_axis *axis) {
  static const Choice scales[] = {{"linear", PKM_LINEAR}, {"log", PKM_LOG}, {NULL, 0}};
  PyObject *pixels, *scale;
  uint64_t count;
  int chosen;
  TRY(PyArg_Parse(given, "(ddOO)", &axis->lo, &axis->hi, &pixels, &scale));
  TRY(whole_number(pixels_name, pixels, 0, UINT32_MAX, &count) && choose(scale_name, scale, scales, &chosen));
  axis->pixels = (uint32_t)count;
  axis->scale = (pkm_scale)chosen;
  return true;
}

/* From (x axis, y axis), or (x axis, y axis, categories). */
static bool parse_canvas(PyObject *given, pkm_canvas *canvas) {
  PyObject *x, *y;
  unsigned long long categories = 0;
  TRY(PyArg_ParseTuple(given, "OO|K", &x, &y, &categories));
  *canvas = (pkm_canvas){.size = sizeof *canvas, .categories = categories};
  return parse_axis(x, "the number of pixels along x", "x_axis", &canvas->x) &&
         parse_axis(y, "the number of pixels along y", "y_axis", &canvas->y);
}

PyObject *py_by_pixel(PyObject *self, PyObject *arguments) {
  (void)self;
  Call *call;
  PyObject *canvas, *x, *y, *values, *category, *valid, *out_of_range, *strategy, *op;
  TRY(PyArg_ParseTuple(arguments, "O!OOOOOOOOO", call_type, &call, &canvas, &x, &y, &values, &category, &valid,
                       &out_of_range, &strategy, &op));
  OWNED Batch *batch = new_batch(call, out_of_range, strategy);
  TRY(batch && parse_canvas(canvas, &batch->canvas));
  TRY(add_column(batch, X, "x", x, AS_NUMBERS) && add_column(batch, Y, "y", y, AS_NUMBERS));
  TRY(add_column(batch, VALUES, "values", values, role_under(op)) &&
      add_column(batch, INDEX, "category", category, AS_KEYS));
  return add_column(batch, VALID, "valid", valid, AS_NUMBERS) ? retained(batch) : NULL;
}

static void destroy(Batch *batch) {
  for (int i = 0; i < COLUMNS; i++) Py_XDECREF((PyObject *)batch->columns[i]);
  Py_XDECREF((PyObject *)batch->call);
  free_instance((PyObject *)batch);
}

static PyType_Slot slots[] = {{Py_tp_dealloc, SLOT(destroy)}, {0, NULL}};

PyType_Spec batch_spec = {"packmin._native.Batch", sizeof(Batch), 0,
                          Py_TPFLAGS_DEFAULT | Py_TPFLAGS_DISALLOW_INSTANTIATION, slots};
