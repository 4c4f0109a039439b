#include "tests/support/scenario.h"

pkm_error last_error;
unsigned kernels_seen;

void check_ok(const char *file, int line, pkm_status status, const pkm_error *error) {
  shim_check_equal(file, line, status, PKM_OK, error->message);
}

static pkm_result make_result(const rig *r) {
  size_t slots = r->table.cells * r->table.n;
  void *values = r->table.type ? filled(r->on, 0xAB, slots * size_of(r->table.type)) : NULL;
  return (pkm_result){sizeof(pkm_result), NULL, values, filled(r->on, 0xAB, slots * sizeof(int64_t))};
}

rig open_rig(backend on, const scenario *s) {
  rig r = {.on = on,
           .context = {.size = sizeof r.context, .device = on == ON_GPU ? PKM_CUDA : PKM_CPU, .strategy = s->strategy},
           .table = {sizeof r.table, NULL, s->cells, s->type, s->op, s->n, s->wide}};
  r.context.threads = 4;
  CHECK_OK(pkm_table_bytes(&r.table, &r.bytes, &last_error));
  CHECK_OK(pkm_workspace_bytes(&r.context, &r.table, s->rows, &r.context.workspace_bytes, &last_error));
  r.table.words = filled(on, 0, r.bytes);
  r.context.workspace = allocate(on, r.context.workspace_bytes);
  r.context.report = filled(on, 0, sizeof(pkm_report));
  if (s->is_one_shot) r.result = make_result(&r);
  if (!s->is_one_shot) CHECK_OK(pkm_clear(&r.context, &r.table, &last_error));
  return r;
}

rig open_counter(backend on, const scenario *s) {
  rig r = open_rig(on, s);
  r.counts = (pkm_counts){sizeof r.counts, filled(on, 0, s->cells * sizeof(uint64_t)), s->cells, s->type};
  return r;
}

static pkm_column slice(const rig *r, const scenario *s, pkm_column column, uint64_t begin, uint64_t end) {
  if (!column.data) return column;
  size_t size = size_of(column.type);
  char *data = (char *)allocate(r->on, (s->skew + end - begin) * size) + s->skew * size;
  copy(r->on, data, (const char *)column.data + begin * size, (end - begin) * size);
  return (pkm_column){data, column.type};
}

result apply(const rig *r, const scenario *s, uint64_t begin, uint64_t end) {
  size_t mark = memory_mark();
  uint64_t features = s->features ? s->features : 1;
  pkm_column index = slice(r, s, s->index, begin, end);
  pkm_batch batch = {
      .size = sizeof batch,
      .rows = end - begin,
      .first_row = s->first_row + begin,
      .values = s->type ? slice(r, s, (pkm_column){s->values, s->type}, begin * features, end * features).data : NULL,
      .valid = slice(r, s, (pkm_column){s->valid, PKM_U8}, begin, end).data,
      .features = s->features,
      .out_of_range = s->out_of_range,
      .result = s->is_one_shot ? &r->result : NULL,
  };
  pkm_status status;
  if (s->canvas) {
    batch.category = index;
    pkm_column x = slice(r, s, s->x, begin, end);
    pkm_column y = slice(r, s, s->y, begin, end);
    status = r->counts.size ? pkm_count_points(&r->context, &r->counts, &batch, s->canvas, x, y, &last_error)
                            : pkm_points(&r->context, &r->table, &batch, s->canvas, x, y, &last_error);
  } else {
    status = r->counts.size ? pkm_count_scatter(&r->context, &r->counts, &batch, index, &last_error)
                            : pkm_scatter(&r->context, &r->table, &batch, index, &last_error);
  }
  if (status == PKM_OK) status = pkm_finish(&r->context, &last_error);
  if (status != PKM_OUT_OF_RANGE) CHECK_OK(status);
  if (r->on == ON_GPU) {
    unsigned kernels = kernels_run(r->context.workspace);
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
      s->canvas ? "points" : "scatter", s->index.type, s->skew);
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
