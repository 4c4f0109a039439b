#include "python/native/calls/result.h"

#include "python/native/slices.h"

static bool is_integer(const ElementType *type) { return type->kind == 'i' || type->kind == 'u'; }

static bool is_float(const ElementType *type) { return type->kind == 'f' || type->code == PKM_BF16; }

static bool duration_type(const ElementType *time, ElementType *type) {
  OWNED PyObject *name = PyObject_GetAttrString(time->dtype, "str");
  OWNED PyObject *changed = name ? PyObject_CallMethod(name, "replace", "ss", "M8", "m8") : NULL;
  return changed && element_type_of("the result", changed, type);
}

static bool default_type(int op, const ElementType *values, ElementType *type) {
  const char *name = "float64";
  if (only_counts(op)) {
    name = op == PKM_COUNT ? "int64" : "bool";
  } else if (is_float(values) || (values->code == PKM_TIME64 && op != PKM_VAR)) {
    *type = *values;
    return op != PKM_STD || values->kind != 'M' || duration_type(values, type);
  } else if (op == PKM_SUM) {
    name = values->kind == 'u' ? "uint64" : "int64";
  }
  return element_type_named("the result", name, type);
}

static bool choose_type(const Layout *layout, PyObject *dtype, ElementType *type) {
  ElementType usual;
  TRY(default_type(plain_op(layout->op), &layout->type, &usual));
  *type = usual;
  if (dtype == Py_None) return true;
  TRY(element_type_of("the result", dtype, type));
  bool is_whole = is_integer(&usual) || usual.kind == 'b';
  if (is_float(type) || (is_whole && is_integer(type))) return true;
  int is_same = same_type(type, &usual);
  if (is_same) return is_same > 0;
  if (is_float(&usual)) REFUSE(TypeError, "dtype is %S, but this result needs a float dtype", type->dtype);
  if (is_whole) REFUSE(TypeError, "dtype is %S, but this result needs an integer or float dtype", type->dtype);
  REFUSE(TypeError, "dtype is %S, but this result needs %S or a float dtype", type->dtype, usual.dtype);
}

static const char *op_name(int op) {
  const Choice *choice = ALL_OPS;
  while (choice->value != plain_op(op)) choice++;
  return choice->name;
}

static bool check_library(const Call *call, const ElementType *type) {
  if (type->code != PKM_TIME64) return true;
  OWNED PyObject *has_times = PyObject_GetAttrString(call->place.library, "has_times");
  OWNED PyObject *name = has_times ? PyObject_GetAttrString(call->place.library, "module_name") : NULL;
  TRY(name);
  if (has_times == Py_True) return true;
  REFUSE(TypeError, "the result has dtype %S, but would be an array of %S, as the first values are, which has no times",
         type->dtype, name);
}

bool prepare_result(Call *call, const Layout *layout, const ResultOptions *options, Result *result) {
  Shape shape;
  uint64_t ddof;
  ElementType type = layout->type;
  TRY(result_shape(layout, &shape) && whole_number("ddof", options->ddof, 0, UINT32_MAX, &ddof));
  if (ddof && !has_squares(layout->op)) {
    REFUSE(ValueError, "ddof is for var and std, but op is '%s'", op_name(layout->op));
  }
  if (!accumulates(layout) && options->dtype != Py_None) {
    REFUSE(ValueError, "dtype is for counts and sums, but op is '%s', which keeps its values'", op_name(layout->op));
  }
  TRY((!accumulates(layout) || choose_type(layout, options->dtype, &type)) && check_library(call, &type) &&
      fill_of(options->fill, &type, &result->fill));
  Pair *arrays = &result->arrays;
  bool has_rows = !accumulates(layout) && !options->omits_rows;
  if (!has_rows) arrays->values = empty(call, "the result", &shape, &type);
  TRY(has_rows ? empty_pair(call, &shape, &type, arrays) : arrays->values != NULL);
  result->described = (pkm_result){.size = sizeof result->described,
                                   .values = data_of(arrays->values),
                                   .rows = data_of(arrays->numbers),
                                   .fill = result->fill.value,
                                   .type = type.code,
                                   .ddof = (uint32_t)ddof};
  return true;
}

/* The bits of an integer type, without its sign. */
static unsigned magnitude_bits(const ElementType *type) {
  return type->kind == 'b' ? 1 : 8 * type->bytes - (type->kind != 'u');
}

static bool may_overflow(int op, const ElementType *values, const ElementType *result, uint64_t rows) {
  if (is_float(result) || op == PKM_ANY || op == PKM_MEAN) return false;
  if (op == PKM_COUNT) return magnitude_bits(result) < 64 && rows >> magnitude_bits(result);
  if (values->code == PKM_TIME64 || (values->kind == 'i' && result->kind == 'u')) return true;
  return magnitude_bits(values) > magnitude_bits(result) ||
         rows > 1ULL << (magnitude_bits(result) - magnitude_bits(values));
}

bool watch_overflow(const Call *call, const Layout *layout, const Result *result, uint64_t rows, Findings *findings) {
  if (!accumulates(layout) || !may_overflow(plain_op(layout->op), &layout->type, &result->arrays.values->type, rows)) {
    return true;
  }
  return await_findings(call, findings, "checking that an integer result fits its dtype");
}

bool decode_cells(Call *call, const Layout *layout, const Result *result, Findings *findings) {
  pkm_context context = context_with(call, findings);
  const pkm_result *to = &result->described;
  if (accumulates(layout)) {
    pkm_sums sums = layout->sums;
    sums.op = layout->op;
    if (only_counts(sums.op)) sums.first_digit = sums.digits = 0;
    RUN_TALLIED(findings, pkm_decode_sums, &context, &sums, to);
    return true;
  }
  EACH_SLICE(slice, call, layout->cells, layout->table.n) {
    pkm_table part = part_of(&layout->table, slice.first, slice.count);
    uint64_t slot = slice.first * part.n;
    RUN(pkm_decode, &context, &part, to->fill, past(to->values, slot, layout->type.bytes),
        past(to->rows, slot, sizeof(int64_t)));
  }
  return !PyErr_Occurred();
}
