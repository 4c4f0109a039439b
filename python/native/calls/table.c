#include "python/native/calls/table.h"

#include "python/native/calls/calls.h"
#include "python/native/calls/result.h"
#include "python/native/slices.h"

PyTypeObject *table_type;

/* From (shape, dtype, op, nan, n, wide). */
static bool parse_layout(PyObject *given, Layout *layout) {
  PyObject *shape, *dtype, *op, *nan, *n;
  int wide;
  layout->type = (ElementType){.code = PKM_NO_TYPE};
  TRY(PyArg_ParseTuple(given, "OOOOOp", &shape, &dtype, &op, &nan, &n, &wide));
  TRY(shape_of("shape", shape, &layout->shape) &&
      (dtype == Py_None || element_type_of("values", dtype, &layout->type)));
  return lay_out(layout, ALL_OPS, op, nan, n, wide);
}

PyObject *py_describe(PyObject *self, PyObject *arguments) {
  (void)self;
  Layout layout;
  TRY(parse_layout(arguments, &layout));
  return Py_BuildValue("NNNN", shape_tuple(&layout.shape), layout.has_n ? PyLong_FromLong(layout.table.n) : none(),
                       PyBool_FromLong(layout.table.wide),
                       accumulates(&layout) ? PyLong_FromLong(digit_count(&layout)) : none());
}

static Buffer *empty_words(Call *call, const char *what, Layout *layout) {
  Shape shape;
  ElementType type;
  TRY(words_shape(layout, &shape) && element_type_named(what, accumulates(layout) ? "int64" : "uint64", &type));
  Buffer *words = empty(call, what, &shape, &type);
  set_words(layout, data_of(words));
  return words;
}

/* Table(call, description, words=None, next_row=0, digits=(0, 0), summed_rows=0) */
static PyObject *construct(PyTypeObject *type, PyObject *arguments, PyObject *keywords) {
  (void)keywords;
  OWNED Table *table = (Table *)PyType_GenericAlloc(type, 0);
  Call *call;
  PyObject *description, *given = Py_None;
  Buffer *words = NULL;
  unsigned long long next_row = 0, summed_rows = 0;
  Digits digits = {0, 0};
  TRY(table && PyArg_ParseTuple(arguments, "O!O!|OK(II)K", call_type, &call, &PyTuple_Type, &description, &given,
                                &next_row, &digits.first, &digits.end, &summed_rows));
  Layout *layout = &table->layout;
  TRY((given == Py_None || PyArg_Parse(given, "O!", buffer_type, &words)) && parse_layout(description, layout));
  if (accumulates(layout)) cover_digits(layout, digits);
  table->words = words ? retained(words) : empty_words(call, "the table", layout);
  TRY(table->words && (words || clear_cells(call, layout)));
  if (buffer_bytes(table->words) != layout_bytes(layout)) REFUSE(ValueError, "the words do not fit the table");
  set_words(layout, table->words->data);
  table->next_row = next_row;
  table->summed_rows = summed_rows;
  copy_place(&table->last_place, &table->words->place);
  return retained(table);
}

static void destroy(Table *table) {
  Py_XDECREF((PyObject *)table->words);
  clear_place(&table->last_place);
  free_instance((PyObject *)table);
}

bool begin_change(Change *change, Table *table, Call *call, Layout *layout) {
  if (table->writer) REFUSE(RuntimeError, "a signal handler cannot change a table while a call is changing it");
  table->writer = getpid();
  *layout = table->layout;
  *change = (Change){table, call, NULL, layout};
  return true;
}

/* The words stay with the library and the stream that hold them now. */
bool open_words(Change *change) {
  Table *table = change->table;
  const Layout *old = &table->layout;
  Layout *layout = change->layout;
  if (layout->table.wide == old->table.wide && !memcmp(&layout->digits, &old->digits, sizeof old->digits)) {
    change->words = retained(table->words);
  } else {
    OWNED Call *home = new_call(&table->words->place, Py_None);
    TRY(home && enter_call(home));
    home->threads = change->call->threads;
    home->untouched_bytes = change->call->untouched_bytes;
    change->words = empty_words(home, accumulates(old) ? "the table, with more digits," : "the widened table", layout);
    if (change->words && use_buffer(home, table->words)) widen_cells(home, layout, old);
    TRY(exit_call(home));
  }
  return use_buffer(change->call, change->words);
}

void commit(const Change *change) {
  Table *table = change->table;
  OWNED Buffer *old = table->words;
  table->words = retained(change->words);
  if (old != change->words) table->layout = *change->layout;
}

void end_change(Change *change) {
  change->table->writer = 0;
  Py_XDECREF((PyObject *)change->words);
}

static PyObject *end_only_change(Change *change, bool has_succeeded) {
  end_change(change);
  return finish_call(change->call) && has_succeeded ? none() : NULL;
}

bool has_room_for(const Table *table, uint64_t rows) {
  if (!accumulates(&table->layout) || rows <= MOST_SUMMED_ROWS - table->summed_rows) return true;
  REFUSE(OverflowError, "the table would have more than 2^62 rows");
}

static bool overlap(const Buffer *a, const Buffer *b) {
  uintptr_t first = (uintptr_t)a->data, second = (uintptr_t)b->data;
  return first < second + buffer_bytes(b) && second < first + buffer_bytes(a);
}

static bool merge_slots(Change *change, const Table *other, uint64_t rows, uint64_t row_offset) {
  Call *call = change->call;
  change->layout->table.wide |= other->layout.table.wide || row_offset + rows > NARROW_ROWS;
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
    pkm_table to = part_of(&change->layout->table, slice.first, slice.count);
    pkm_table from = part_of(&source, slice.first, slice.count);
    RUN(pkm_merge, &context, &to, &from, rows, row_offset);
    commit(change);
    change->table->next_row = larger(change->table->next_row, row_offset + rows);
  }
  return !PyErr_Occurred();
}

/* In one step, since it could not be repeated. */
static bool add_sums(Change *change, const Table *other) {
  Table *table = change->table;
  cover_digits(change->layout, other->layout.digits);
  TRY(has_room_for(table, other->summed_rows) && open_words(change) && use_buffer(change->call, other->words));
  TRY(merge_sums(change->call, change->layout, &other->layout));
  commit(change);
  table->next_row += other->next_row;
  table->summed_rows += other->summed_rows;
  return true;
}

static PyObject *py_merge(Table *table, PyObject *arguments) {
  Call *call;
  Table *other;
  unsigned long long rows, row_offset;
  TRY(PyArg_ParseTuple(arguments, "O!O!KK", call_type, &call, table_type, &other, &rows, &row_offset));
  if (other->layout.cells != table->layout.cells) REFUSE(ValueError, "the tables differ in shape");
  Change change;
  Layout layout;
  TRY(begin_change(&change, table, call, &layout));
  return end_only_change(
      &change, accumulates(&layout) ? add_sums(&change, other) : merge_slots(&change, other, rows, row_offset));
}

static PyObject *py_assign(Table *table, PyObject *given) {
  Table *other;
  Change change;
  Layout layout;
  TRY(PyArg_Parse(given, "O!", table_type, &other) && begin_change(&change, table, NULL, &layout));
  layout = other->layout;
  change.words = retained(other->words);
  commit(&change);
  table->next_row = other->next_row;
  table->summed_rows = other->summed_rows;
  end_change(&change);
  return none();
}

static PyObject *py_cover(Table *table, PyObject *arguments) {
  Call *call;
  Digits digits;
  Change change;
  Layout layout;
  TRY(PyArg_ParseTuple(arguments, "O!II", call_type, &call, &digits.first, &digits.end));
  TRY(begin_change(&change, table, call, &layout));
  cover_digits(&layout, digits);
  bool has_succeeded = open_words(&change);
  if (has_succeeded) commit(&change);
  return end_only_change(&change, has_succeeded);
}

static bool carry(Call *call, const Table *table) {
  Findings findings = {0};
  TRY(use_buffer(call, table->words) && open_findings(call, &findings, NULL));
  pkm_context context = context_with(call, &findings);
  RUN(pkm_carry_sums, &context, &table->layout.sums);
  return finish_call(call);
}

/* It changes no result, so a signal handler may do it between two slices of a change. */
static PyObject *py_carry(Table *table, PyObject *given) {
  Call *call;
  TRY(PyArg_Parse(given, "O!", call_type, &call));
  int writer = table->writer;
  table->writer = getpid();
  bool has_succeeded = carry(call, table);
  table->writer = writer;
  return has_succeeded ? none() : NULL;
}

static PyObject *py_decode(Table *table, PyObject *arguments) {
  Call *call;
  ResultOptions options = {0};
  Findings findings = {0};
  OWNED_RESULT result = {.arrays = {NULL, NULL}};
  TRY(PyArg_ParseTuple(arguments, "O!OOO", call_type, &call, &options.fill, &options.dtype, &options.ddof));
  TRY(prepare_result(call, &table->layout, &options, &result));
  /* A CUDA graph may have added rows any number of times. */
  TRY(watch_overflow(call, &table->layout, &result, INT64_MAX, &findings));
  TRY(!accumulates(&table->layout) || open_findings(call, &findings, NULL));
  /* A signal handler may widen the table between two slices. */
  OWNED Buffer *words = retained(table->words);
  Layout layout = table->layout;
  TRY(use_buffer(call, words) && decode_cells(call, &layout, &result, &findings) && finish_call(call));
  TRY(raise_findings(call, &findings, 1));
  return PyTuple_Pack(2, or_none(result.arrays.values), or_none(result.arrays.numbers));
}

static PyObject *get_digits(Table *table, void *unused) {
  (void)unused;
  return Py_BuildValue("II", table->layout.digits.first, table->layout.digits.end);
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
    {"assign", METHOD(py_assign), METH_O, NULL},       {"cover", METHOD(py_cover), METH_VARARGS, NULL},
    {"carry", METHOD(py_carry), METH_O, NULL},         {"merge", METHOD(py_merge), METH_VARARGS, NULL},
    {"decode", METHOD(py_decode), METH_VARARGS, NULL}, {NULL, NULL, 0, NULL},
};

static PyGetSetDef properties[] = {
    {"last_place", (getter)get_last_place, NULL, NULL, NULL},
    {"digits", (getter)get_digits, NULL, NULL, NULL},
    {"wide", (getter)get_wide, NULL, NULL, NULL},
    {NULL, NULL, NULL, NULL, NULL},
};

static PyMemberDef members[] = {
    {"words", T_OBJECT, offsetof(Table, words), READONLY, NULL},
    {"gpu", T_INT, offsetof(Table, last_place.gpu), READONLY, NULL},
    {"next_row", T_ULONGLONG, offsetof(Table, next_row), 0, NULL},
    {"summed_rows", T_ULONGLONG, offsetof(Table, summed_rows), 0, NULL},
    {"writer", T_INT, offsetof(Table, writer), READONLY, NULL},
    {NULL, 0, 0, 0, NULL},
};

static PyType_Slot slots[] = {
    {Py_tp_new, SLOT(construct)}, {Py_tp_dealloc, SLOT(destroy)}, {Py_tp_methods, methods},
    {Py_tp_getset, properties},   {Py_tp_members, members},       {0, NULL},
};

PyType_Spec table_spec = {"packmin._native.Table", sizeof(Table), 0, Py_TPFLAGS_DEFAULT, slots};
