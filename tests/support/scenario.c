#include "tests/support/scenario.h"

pkm_error last_error;
unsigned kernels_seen;

void check_ok(const char *file, int line, pkm_status status, const pkm_error *error) {
  shim_check_equal(file, line, status, PKM_OK, error->message);
}

static pkm_result make_result(const rig *r) {
  size_t slots = r->table.cells * r->table.n;
  return (pkm_result){.size = sizeof(pkm_result),
                      .values = r->table.type ? filled(r->on, 0xAB, slots * size_of(r->table.type)) : NULL,
                      .rows = filled(r->on, 0xAB, slots * sizeof(int64_t))};
}

pkm_context context_on(backend on) {
  return (pkm_context){.size = sizeof(pkm_context),
                       .device = on == ON_GPU ? PKM_CUDA : PKM_CPU,
                       .report = filled(on, 0, sizeof(pkm_report)),
                       .threads = 4};
}

rig open_rig(backend on, const scenario *s) {
  rig r = {
      .on = on, .context = context_on(on), .table = {sizeof r.table, NULL, s->cells, s->type, s->op, s->n, s->wide}};
  r.context.strategy = s->strategy;
  CHECK_OK(pkm_table_bytes(&r.table, &r.bytes, &last_error));
  CHECK_OK(pkm_workspace_bytes(&r.context, &r.table, s->rows, &r.context.workspace_bytes, &last_error));
  r.table.words = filled(on, 0, r.bytes);
  r.context.workspace = allocate(on, r.context.workspace_bytes);
  if (s->is_one_shot) r.result = make_result(&r);
  if (!s->is_one_shot) CHECK_OK(pkm_clear(&r.context, &r.table, &last_error));
  return r;
}

rig open_counter(backend on, const scenario *s) {
  rig r = open_rig(on, s);
  r.counts = (pkm_counts){sizeof r.counts, filled(on, 0, s->cells * sizeof(uint64_t)), s->cells, s->type};
  return r;
}

static pkm_column slice(backend on, const scenario *s, pkm_column column, uint64_t begin, uint64_t end) {
  if (!column.data) return column;
  size_t size = size_of(column.type);
  char *data = (char *)allocate(on, (s->skew + end - begin) * size) + s->skew * size;
  copy(on, data, (const char *)column.data + begin * size, (end - begin) * size);
  return (pkm_column){data, column.type};
}

pkm_source source_on(backend on, const scenario *s, uint64_t begin, uint64_t end) {
  uint64_t cells = s->cells / features_of(s);
  return (pkm_source){.size = sizeof(pkm_source),
                      .kind = s->canvas         ? PKM_BY_PIXEL
                              : s->offsets.type ? PKM_BY_OFFSETS
                                                : PKM_BY_INDEX,
                      .out_of_range = s->out_of_range,
                      .rows = end - begin,
                      .first_row = s->first_row + begin,
                      .valid = slice(on, s, (pkm_column){s->valid, PKM_U8}, begin, end).data,
                      .cells = s->canvas ? 0 : cells,
                      .index = slice(on, s, s->index, begin, end),
                      .offsets = slice(on, s, s->offsets, 0, cells + 1),
                      .canvas = s->canvas,
                      .x = slice(on, s, s->x, begin, end),
                      .y = slice(on, s, s->y, begin, end)};
}

pkm_column values_on(backend on, const scenario *s, uint64_t begin, uint64_t end) {
  pkm_column values = {s->type ? s->values : NULL, s->type};
  return slice(on, s, values, begin * features_of(s), end * features_of(s));
}

pkm_status aggregate(pkm_context *context, const pkm_source *source, const pkm_reduction *reductions, size_t count) {
  CHECK_OK(pkm_aggregate_workspace_bytes(context, source, reductions, count, &context->workspace_bytes, &last_error));
  context->workspace = filled(context->device == PKM_CUDA ? ON_GPU : ON_CPU, 0x5B, context->workspace_bytes);
  pkm_status status = pkm_aggregate(context, source, reductions, count, &last_error);
  return status == PKM_OK ? pkm_finish(context, &last_error) : status;
}

static pkm_status run_short_form(const rig *r, const scenario *s, const pkm_source *source, pkm_column values) {
  pkm_batch batch = {
      .size = sizeof batch,
      .rows = source->rows,
      .first_row = source->first_row,
      .values = values.data,
      .valid = source->valid,
      .features = s->features,
      .out_of_range = s->out_of_range,
  };
  pkm_status status;
  if (s->canvas) {
    batch.category = source->index;
    status = r->counts.size
                 ? pkm_count_points(&r->context, &r->counts, &batch, s->canvas, source->x, source->y, &last_error)
                 : pkm_points(&r->context, &r->table, &batch, s->canvas, source->x, source->y, &last_error);
  } else {
    status = r->counts.size ? pkm_count_scatter(&r->context, &r->counts, &batch, source->index, &last_error)
                            : pkm_scatter(&r->context, &r->table, &batch, source->index, &last_error);
  }
  return status == PKM_OK ? pkm_finish(&r->context, &last_error) : status;
}

result apply(const rig *r, const scenario *s, uint64_t begin, uint64_t end) {
  size_t mark = memory_mark();
  pkm_context context = r->context;
  pkm_source source = source_on(r->on, s, begin, end);
  pkm_reduction reduction = {
      .size = sizeof reduction, .values = values_on(r->on, s, begin, end), .features = s->features};
  if (s->is_one_shot) {
    reduction.op = s->op;
    reduction.n = s->n;
    reduction.result = &r->result;
  } else {
    reduction.table = &r->table;
  }
  int has_short_form = !s->is_one_shot && !s->offsets.type && !(s->canvas && s->features > 1);
  pkm_status status =
      has_short_form ? run_short_form(r, s, &source, reduction.values) : aggregate(&context, &source, &reduction, 1);
  if (status != PKM_OUT_OF_RANGE) CHECK_OK(status);
  if (r->on == ON_GPU) {
    unsigned kernels = kernels_run(context.workspace);
    if (s->kernels) CHECK_EQUAL(kernels, s->kernels);
    kernels_seen |= kernels;
  }
  release_to(mark);
  return (result){NULL, NULL, last_error.row_count, last_error.lowest_row, NULL};
}

result decode(const rig *r) {
  size_t slots = r->table.cells * r->table.n;
  pkm_result out = r->result.size ? r->result : make_result(r);
  if (!r->result.size) CHECK_OK(pkm_decode(&r->context, &r->table, NULL, out.values, out.rows, &last_error));
  void *values = out.values ? download(r->on, out.values, slots * size_of(r->table.type)) : NULL;
  return (result){values, download(r->on, out.rows, slots * sizeof *out.rows), 0, 0, NULL};
}

static void describe(const scenario *s, uint64_t slot) {
  note(
      "slot %lu of: type %d, op %d, n %u, wide %u, strategy %d, %lu cells, %lu rows from %lu, %u features, %s, "
      "index type %d, skew %u",
      slot, s->type, s->op, s->n, s->wide, s->strategy, s->cells, s->rows, s->first_row, s->features,
      s->canvas         ? "points"
      : s->offsets.type ? "offsets"
                        : "scatter",
      s->index.type, s->skew);
}

result reduce(backend on, const scenario *s) {
  describe(s, 0);
  rig r = open_rig(on, s);
  result applied = apply(&r, s, 0, s->rows);
  result out = decode(&r);
  out.out_of_range = applied.out_of_range;
  out.lowest_out_of_range = applied.lowest_out_of_range;
  return out;
}

void check_same(const scenario *s, result actual, result expected) {
  describe(s, 0);
  CHECK_EQUAL(actual.out_of_range, expected.out_of_range);
  CHECK_EQUAL(actual.lowest_out_of_range, expected.lowest_out_of_range);
  for (uint64_t slot = 0; slot < s->cells * s->n; slot++) {
    uint64_t value = bits_at(s->type, actual.values, slot);
    uint64_t expected_value = bits_at(s->type, expected.values, slot);
    if (actual.rows[slot] == expected.rows[slot] && value == expected_value) continue;
    describe(s, slot);
    CHECK_EQUAL(actual.rows[slot], expected.rows[slot]);
    CHECK_EQUAL(value, expected_value);
    return;
  }
}

void check_against_oracle(backend on, const scenario *s) {
  size_t mark = memory_mark();
  result actual = reduce(on, s);
  check_same(s, actual, oracle(s));
  release_to(mark);
}
