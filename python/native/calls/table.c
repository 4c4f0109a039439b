/* What a packmin.Table holds. Its words and next_row change together here, where no KeyboardInterrupt can come
 * between them. The caller has the table's lock. */
#include "python/native/calls/calls.h"
#include "python/native/calls/offer.h"
#include "python/native/calls/slots.h"
#include "python/native/hooks.h"
#include "python/native/memory.h"

typedef struct {
  PyObject ob_base;
  Buffer *words;
  uint64_t next_row;
  Place last_place; /* of the last batch */
  int writer;       /* the process that is writing the words, or 0 */
  Layout layout;
} Table;

PyTypeObject *table_type;

/* From (shape, dtype, op, nan, n, wide). */
static bool parse_layout(PyObject *given, Layout *layout) {
  PyObject *shape, *dtype, *op, *nan, *n;
  int wide;
  layout->type = (ElementType){.code = PKM_NO_TYPE};
  TRY(PyArg_ParseTuple(given, "OOOOOp", &shape, &dtype, &op, &nan, &n, &wide));
  TRY(shape_of("shape", shape, &layout->shape) &&
      (dtype == Py_None || element_type_of("values", dtype, &layout->type)));
  return lay_out(layout, op, nan, n, wide);
}

PyObject *py_describe(PyObject *self, PyObject *arguments) {
  (void)self;
  Layout layout;
  TRY(parse_layout(arguments, &layout));
  return Py_BuildValue("NNN", shape_tuple(&layout.shape), layout.has_n ? PyLong_FromLong(layout.table.n) : none(),
                       PyBool_FromLong(layout.table.wide));
}

static Buffer *empty_words(Call *call, const char *what, Layout *layout) {
  Shape shape;
  ElementType type;
  TRY(words_shape(layout, &shape) && element_type_named(what, "uint64", &type));
  Buffer *words = empty(call, what, &shape, &type);
  layout->table.words = data_of(words);
  return words;
}

/* Table(call, description, words=None, next_row=0) */
static PyObject *construct(PyTypeObject *type, PyObject *arguments, PyObject *keywords) {
  (void)keywords;
  OWNED Table *table = (Table *)PyType_GenericAlloc(type, 0);
  Call *call;
  PyObject *description;
  Buffer *words = NULL;
  unsigned long long next_row = 0;
  TRY(table && PyArg_ParseTuple(arguments, "O!O!|O!K", call_type, &call, &PyTuple_Type, &description, buffer_type,
                                &words, &next_row));
  Layout *layout = &table->layout;
  TRY(parse_layout(description, layout));
  table->words = words ? retained(words) : empty_words(call, "the table", layout);
  TRY(table->words && (words || clear_slots(call, &layout->table)));
  if (buffer_bytes(table->words) != layout->table.cells * cell_bytes(&layout->table)) {
    REFUSE(ValueError, "the words do not fit the table");
  }
  layout->table.words = table->words->data;
  table->next_row = next_row;
  copy_place(&table->last_place, &table->words->place);
  return retained(table);
}

static void destroy(Table *table) {
  Py_XDECREF((PyObject *)table->words);
  clear_place(&table->last_place);
  free_instance((PyObject *)table);
}

/* A change to a table: the words that it writes, which are new ones if it widens the table. Those replace the table's
 * own only once the library has accepted the first slice, so a refused call changes nothing. */
typedef struct {
  Table *table;
  Call *call;
  Buffer *words;
  Layout layout;
} Change;

static bool begin_change(Change *change, Table *table, Call *call, bool needs_wide) {
  if (table->writer) REFUSE(RuntimeError, "a signal handler cannot change a table while a call is changing it");
  table->writer = getpid();
  *change = (Change){table, call, NULL, table->layout};
  change->layout.table.wide |= needs_wide;
  return true;
}

/* The words stay with the library and the stream that hold them now. */
static bool open_words(Change *change) {
  Table *table = change->table;
  if (change->layout.table.wide == table->layout.table.wide) {
    change->words = retained(table->words);
  } else {
    OWNED Call *home = new_call(&table->words->place, Py_None);
    TRY(home && enter_call(home));
    home->threads = change->call->threads;
    home->untouched_bytes = change->call->untouched_bytes;
    change->words = empty_words(home, "the widened table", &change->layout);
    if (change->words && use_buffer(home, table->words)) widen_slots(home, &change->layout.table, &table->layout.table);
    TRY(exit_call(home));
  }
  return use_buffer(change->call, change->words);
}

static void commit(const Change *change, uint64_t rows_below) {
  Table *table = change->table;
  OWNED Buffer *old = table->words;
  table->words = retained(change->words);
  table->layout.table = change->layout.table;
  table->next_row = larger(table->next_row, rows_below);
}

/* Streams are ordered before the lock is released, since the next thread orders its own against the table's. */
static PyObject *end_change(Change *change, bool has_succeeded) {
  change->table->writer = 0;
  Py_XDECREF((PyObject *)change->words);
  return finish_call(change->call) && has_succeeded ? none() : NULL;
}

/* Values that are all missing take the table's dtype. */
static bool fit_nulls(const Layout *layout, Batch *batch) {
  Buffer *given = batch->columns[VALUES];
  if (!given || !given->missing || !layout->type.dtype) return true;
  int is_same = same_type(&layout->type, &given->type);
  if (is_same) return is_same > 0;
  PyObject *fitted = PyObject_CallFunctionObjArgs(hooks.blank_as, batch->call, given, layout->type.dtype, NULL);
  TRY(fitted);
  batch->columns[VALUES] = (Buffer *)fitted;
  Py_DECREF((PyObject *)given);
  return true;
}

static bool check_values(const Layout *layout, const Batch *batch) {
  const Buffer *values = batch->columns[VALUES];
  const Shape *shape = &layout->shape;
  if (values && values->shape.axes > 1 &&
      (!shape->axes || shape->lengths[shape->axes - 1] != values->shape.lengths[1])) {
    OWNED PyObject *theirs = shape_tuple(&values->shape);
    OWNED PyObject *ours = shape_tuple(shape);
    TRY(theirs && ours);
    REFUSE(ValueError, "values has shape %S, which does not fit a table of %S", theirs, ours);
  }
  if (values && values->labels) {
    REFUSE(TypeError, "values is ordered by its categories, but a table orders numbers: add its codes");
  }
  ElementType type = value_type(batch);
  int is_same = same_type(&layout->type, &type);
  if (is_same || (batch->rows == 0 && values && layout->type.dtype)) return is_same >= 0;
  OWNED PyObject *theirs = type_name(&type);
  OWNED PyObject *ours = theirs ? type_name(&layout->type) : NULL;
  TRY(ours);
  REFUSE(TypeError, "values %s %U, but the table's dtype is %U", values ? "has dtype" : "is", theirs, ours);
}

static bool add_rows(Change *change, const Batch *batch, uint64_t first_row) {
  Offer offer;
  char *workspace;
  TRY(prepare_offer(&offer, batch, &change->layout.table, false, first_row));
  TRY(scratch(batch->call, offer.scratch_bytes, &workspace) && open_words(change) && start_offer(&offer, workspace));
  offer.table.words = change->words->data;
  offer.is_in_order = true;
  EACH_SLICE_OF(slice, &offer) {
    TRY(offer_rows(&offer, &slice));
    commit(change, first_row + slice.first + slice.count);
    copy_place(&change->table->last_place, &batch->call->place);
  }
  return !PyErr_Occurred() && end_offer(&offer);
}

static PyObject *py_add(Table *table, PyObject *arguments) {
  Batch *batch;
  PyObject *given;
  TRY(PyArg_ParseTuple(arguments, "O!O", batch_type, &batch, &given));
  TRY(fit_nulls(&table->layout, batch) && check_values(&table->layout, batch));
  OWNED PyObject *number = given == Py_None ? PyLong_FromUnsignedLongLong(table->next_row) : retained(given);
  uint64_t first_row;
  TRY(number && whole_number("first_row", number, 0, WIDE_ROWS - (int64_t)batch->rows, &first_row));
  Change change;
  TRY(begin_change(&change, table, batch->call, first_row + batch->rows > NARROW_ROWS));
  return end_change(&change, add_rows(&change, batch, first_row));
}

static bool overlap(const Buffer *a, const Buffer *b) {
  uintptr_t first = (uintptr_t)a->data, second = (uintptr_t)b->data;
  return first < second + buffer_bytes(b) && second < first + buffer_bytes(a);
}

static bool merge_cells(Change *change, const Table *other, uint64_t rows, uint64_t row_offset) {
  Call *call = change->call;
  pkm_context context = context_of(call);
  pkm_table source = other->layout.table;
  OWNED Buffer *words = retained(other->words);
  TRY(use_buffer(call, words));
  char *copy = NULL;
  if (overlap(words, change->table->words)) {
    TRY(reserve(call, "a copy of the table", buffer_bytes(words), 1) && scratch(call, buffer_bytes(words), &copy));
    source.words = copy;
  }
  TRY(open_words(change) && (!copy || copy_bytes(call, copy, words->data, buffer_bytes(words))));
  EACH_SLICE(slice, call, source.cells, source.n) {
    pkm_table to = part_of(&change->layout.table, slice.first, slice.count);
    pkm_table from = part_of(&source, slice.first, slice.count);
    RUN(pkm_merge, &context, &to, &from, rows, row_offset);
    commit(change, row_offset + rows);
  }
  return !PyErr_Occurred();
}

static PyObject *py_merge(Table *table, PyObject *arguments) {
  Call *call;
  Table *other;
  unsigned long long rows, row_offset;
  TRY(PyArg_ParseTuple(arguments, "O!O!KK", call_type, &call, table_type, &other, &rows, &row_offset));
  if (other->layout.table.cells != table->layout.table.cells) REFUSE(ValueError, "the tables differ in shape");
  Change change;
  TRY(begin_change(&change, table, call, other->layout.table.wide || row_offset + rows > NARROW_ROWS));
  return end_change(&change, merge_cells(&change, other, rows, row_offset));
}

static PyObject *py_decode(Table *table, PyObject *arguments) {
  Call *call;
  PyObject *fill = Py_None;
  OWNED_RESULT result = {.arrays = {NULL, NULL}};
  TRY(PyArg_ParseTuple(arguments, "O!|O", call_type, &call, &fill));
  TRY(prepare_result(call, &table->layout, fill, &result));
  /* A signal handler may widen the table between two slices. */
  OWNED Buffer *words = retained(table->words);
  pkm_table slots = table->layout.table;
  TRY(use_buffer(call, words) && decode_slots(call, &slots, &result) && finish_call(call));
  return PyTuple_Pack(2, or_none(result.arrays.values), result.arrays.numbers);
}

static PyObject *get_last_place(Table *table, void *unused) {
  (void)unused;
  return place_tuple(&table->last_place);
}

static PyObject *get_wide(Table *table, void *unused) {
  (void)unused;
  return PyBool_FromLong(table->layout.table.wide);
}

static PyMethodDef methods[] = {
    {"add", METHOD(py_add), METH_VARARGS, NULL},
    {"merge", METHOD(py_merge), METH_VARARGS, NULL},
    {"decode", METHOD(py_decode), METH_VARARGS, NULL},
    {NULL, NULL, 0, NULL},
};

static PyGetSetDef properties[] = {
    {"last_place", (getter)get_last_place, NULL, NULL, NULL},
    {"wide", (getter)get_wide, NULL, NULL, NULL},
    {NULL, NULL, NULL, NULL, NULL},
};

static PyMemberDef members[] = {
    {"words", T_OBJECT, offsetof(Table, words), READONLY, NULL},
    {"gpu", T_INT, offsetof(Table, last_place.gpu), READONLY, NULL},
    {"next_row", T_ULONGLONG, offsetof(Table, next_row), 0, NULL},
    {"writer", T_INT, offsetof(Table, writer), READONLY, NULL},
    {NULL, 0, 0, 0, NULL},
};

static PyType_Slot slots[] = {
    {Py_tp_new, SLOT(construct)}, {Py_tp_dealloc, SLOT(destroy)}, {Py_tp_methods, methods},
    {Py_tp_getset, properties},   {Py_tp_members, members},       {0, NULL},
};

PyType_Spec table_spec = {"packmin._native.Table", sizeof(Table), 0, Py_TPFLAGS_DEFAULT, slots};
