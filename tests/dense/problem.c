#include "tests/dense/problem.h"

#include <string.h>

#include "lib/plan/dense.h"

const int ORDER_OPS[4] = {PKM_MIN, PKM_MAX, PKM_MIN | PKM_PROPAGATE_NAN, PKM_MAX | PKM_PROPAGATE_NAN};
const int ARITHMETIC_OPS[4] = {PKM_SUM, PKM_PROD, PKM_SUM | PKM_PROPAGATE_NAN, PKM_PROD | PKM_PROPAGATE_NAN};

enum { GUARD_BYTES = 64, UNWRITTEN = 0xA5 };

pkm_type result_type(const problem *p) {
  if (!is_arithmetic(p->op) || size_of(p->type) == 8) return p->type;
  if (is_float(p->type)) return PKM_F32;
  return lowest_of(p->type) < 0 ? PKM_I64 : PKM_U64;
}

unsigned longest_strip(const problem *p) {
  pkmi_dense_job job = {.type = p->type, .op = p->op, .n = p->n ? p->n : 1, .rows = 1, .length = 1 << 30};
  return pkmi_plan_dense(&job, p->n == 0).tiling.strip;
}

unsigned edge_widths(const problem *p, uint64_t widths[MOST_WIDTHS]) {
  const uint64_t small[] = {0, 1, 2, 31, 32, 33, 64, 100};
  unsigned count = COUNT_OF(small);
  memcpy(widths, small, sizeof small);
  for (uint64_t strips = 1; strips <= 128; strips *= 2) {
    widths[count++] = strips * longest_strip(p);
    widths[count++] = strips * longest_strip(p) + 1;
  }
  return count;
}

void pick_layout(uint64_t *seed, problem *p, uint64_t elements) {
  p->rows = 1 + below(seed, 2 + elements / (p->columns + p->n + 8));
  p->padding = below(seed, 2) ? 0 : 1 + below(seed, 20);
  p->skew = (unsigned)below(seed, 17);
}

pkm_context plain_context(backend on) {
  return (pkm_context){.size = sizeof(pkm_context), .device = on == ON_GPU ? PKM_CUDA : PKM_CPU};
}

static void *place_input(backend on, const problem *p, const void *host, uint64_t count, size_t size) {
  if (!host) return NULL;
  char *data = (char *)allocate(on, (p->skew + count) * size) + p->skew * size;
  copy(on, data, host, count * size);
  return data;
}

/* Outputs lie between guards. */
static size_t lead_bytes(const problem *p, size_t size) { return GUARD_BYTES + p->skew * size; }

static void *place_output(backend on, const problem *p, uint64_t count, size_t size) {
  return (char *)filled(on, UNWRITTEN, lead_bytes(p, size) + count * size + GUARD_BYTES) + lead_bytes(p, size);
}

static void *fetch_output(backend on, const problem *p, const void *data, uint64_t count, size_t size) {
  size_t lead = lead_bytes(p, size);
  uint8_t *host = download(on, (const char *)data - lead, lead + count * size + GUARD_BYTES);
  uint8_t guard[GUARD_BYTES];
  memset(guard, UNWRITTEN, sizeof guard);
  CHECK(memcmp(host + lead - GUARD_BYTES, guard, GUARD_BYTES) == 0);
  CHECK(memcmp(host + lead + count * size, guard, GUARD_BYTES) == 0);
  return host + lead;
}

static results place_results(backend on, const problem *p, uint64_t count) {
  return (results){place_output(on, p, count, size_of(result_type(p))),
                   is_arithmetic(p->op) ? NULL : place_output(on, p, count, 8)};
}

static results fetch_results(backend on, const problem *p, results placed, uint64_t count) {
  return (results){fetch_output(on, p, placed.values, count, size_of(result_type(p))),
                   placed.columns ? fetch_output(on, p, placed.columns, count, 8) : NULL};
}

answer solve(backend on, const problem *p) {
  note("type %d, op %d, n %u, %lu x %lu, padding %lu, skew %u, range [%lu, %lu), first column %lu, carry %d", p->type,
       p->op, p->n, p->rows, p->columns, p->padding, p->skew, p->range ? p->range->begin : 0,
       p->range ? p->range->end : p->columns, p->first_column, p->carry.values != NULL);
  pkm_context context = plain_context(on);
  context.threads = p->threads;
  pkm_matrix matrix = {sizeof matrix, NULL, p->type, p->rows, p->columns, p->padding ? pitch_of(p) : 0};
  matrix.data = place_input(on, p, p->data, elements_of(p), size_of(p->type));
  results totals = place_results(on, p, totals_of(p));
  if (p->n) {
    pkm_reduce_options options = {sizeof options, p->op, p->n, p->range, p->fill};
    CHECK_OK(pkm_dense_reduce_workspace_bytes(&context, &matrix, &options, &context.workspace_bytes, &last_error));
    context.workspace = filled(on, UNWRITTEN, context.workspace_bytes);
    CHECK_OK(pkm_dense_reduce(&context, &matrix, &options, totals.values, totals.columns, &last_error));
    return (answer){.totals = fetch_results(on, p, totals, totals_of(p))};
  }
  results running = place_results(on, p, running_of(p));
  pkm_scan_options options = {sizeof options,
                              p->op,
                              p->first_column,
                              place_input(on, p, p->carry.values, p->rows, size_of(result_type(p))),
                              place_input(on, p, p->carry.columns, p->rows, 8),
                              totals.values,
                              totals.columns,
                              p->fill};
  CHECK_OK(pkm_dense_scan_workspace_bytes(&context, &matrix, &options, &context.workspace_bytes, &last_error));
  context.workspace = filled(on, UNWRITTEN, context.workspace_bytes);
  CHECK_OK(pkm_dense_scan(&context, &matrix, &options, running.values, running.columns, &last_error));
  return (answer){fetch_results(on, p, running, running_of(p)), fetch_results(on, p, totals, totals_of(p))};
}

void check_results(const problem *p, results actual, results expected, uint64_t count) {
  pkm_type type = result_type(p);
  for (uint64_t i = 0; i < count; i++) {
    int same_column = !expected.columns || CHECK_EQUAL(actual.columns[i], expected.columns[i]);
    if (same_column && CHECK_EQUAL(bits_at(type, actual.values, i), bits_at(type, expected.values, i))) continue;
    uint64_t results_that_match = i;
    CHECK_EQUAL(results_that_match, count);
    return;
  }
}

void check_answer(const problem *p, answer actual, answer expected) {
  check_results(p, actual.running, expected.running, running_of(p));
  check_results(p, actual.totals, expected.totals, totals_of(p));
}
