/* Reduces a stress batch through libpackmin's pkm_aggregate, one-shot or into tables of sums, on either device. */
#include <packmin/request.h>

#include "lib/stress/case.h"
#include "lib/stress/watchdog.h"

static pkm_error error;

#define MUST(function, ...) (function(__VA_ARGS__, &error) ? stress_fail(#function, error.message) : (void)0)

static void *buffer_of(stress_call *call, uint32_t which, size_t bytes) {
  stress_buffer *buffer = &call->buffers[which];
  if (buffer->bytes < bytes) {
    if (buffer->data) call->device->release(buffer->data);
    *buffer = (stress_buffer){call->device->allocate(bytes), bytes};
  }
  return buffer->data;
}

/* What the last call left in the workspace might be just what this one failed to write, so it is overwritten. */
static void give_workspace(stress_call *call, size_t bytes) {
  call->context.workspace = buffer_of(call, WORKSPACE_BUFFER, bytes);
  call->context.workspace_bytes = bytes;
  if (bytes) call->device->fill(call->context.workspace, 0xA5, bytes);
}

static int library_op(int op) { return op == COUNT_ROWS ? PKM_COUNT : op; }

static int has_sums_table(const stress_call *call, uint32_t k) {
  return !call->request.is_one_shot && call->request.ops[k] != PKM_MIN;
}

static void *plane_of(const stress_call *call, uint32_t k) {
  return (uint64_t *)call->table.words + k * call->table.cells;
}

static pkm_sums sums_of(const stress_call *call, uint32_t k) {
  int op = call->request.ops[k];
  pkm_sums sums = {sizeof sums, call->buffers[k].data, call->table.cells,
                   .type = op == COUNT_ROWS ? PKM_NO_TYPE : call->table.type, .op = library_op(op)};
  if (sums.op != PKM_COUNT) sums.first_digit = call->first_digit, sums.digits = call->digits;
  return sums;
}

static pkm_result result_of(const stress_call *call, uint32_t k) {
  pkm_type type = library_op(call->request.ops[k]) == PKM_COUNT ? PKM_I64 : PKM_F64;
  return (pkm_result){sizeof(pkm_result), plane_of(call, k), .type = type};
}

void stress_begin_sums(stress_call *call, const void *values, uint64_t count) {
  call->context.report = buffer_of(call, REPORT_BUFFER, sizeof(pkm_report));
  call->device->fill(call->context.report, 0, sizeof(pkm_report));
  call->first_digit = call->digits = 0;
  if (call->fits_digits) {
    pkm_column column = {values, call->table.type};
    give_workspace(call, 16);
    MUST(pkm_fit_sums, &call->context, column, count, 1, NULL, &call->first_digit, &call->digits);
  }
  for (uint32_t k = 0; k < call->request.count; k++) {
    if (!has_sums_table(call, k)) continue;
    pkm_sums sums = sums_of(call, k);
    size_t bytes = 0;
    MUST(pkm_sums_bytes, &sums, &bytes);
    sums.words = buffer_of(call, k, bytes);
    MUST(pkm_clear_sums, &call->context, &sums);
  }
}

void stress_aggregate(const pkm_stress_batch *batch) {
  stress_call *call = batch->user;
  pkm_column cell = {batch->cell, PKM_U32};
  pkm_canvas canvas = stress_line_of_pixels(batch->cells);
  pkm_source source = {sizeof source, .rows = batch->count, .first_row = call->first_row};
  if (call->as_points) {
    source.kind = PKM_BY_PIXEL, source.canvas = &canvas, source.x = source.y = cell;
  } else {
    source.cells = batch->cells, source.index = cell;
  }

  pkm_reduction reductions[MOST_OPS];
  pkm_sums sums[MOST_OPS];
  pkm_result results[MOST_OPS];
  pkm_table minima = {sizeof minima, .cells = batch->cells, .type = call->table.type, .op = PKM_MIN};
  for (uint32_t k = 0; k < call->request.count; k++) {
    int op = call->request.ops[k];
    pkm_reduction *reduction = &reductions[k];
    *reduction = (pkm_reduction){.size = sizeof *reduction};
    if (op != COUNT_ROWS) reduction->values = (pkm_column){batch->value, call->table.type};
    if (op == PKM_MIN) {
      minima.words = plane_of(call, k);
      reduction->table = &minima;
    } else if (has_sums_table(call, k)) {
      sums[k] = sums_of(call, k);
      reduction->sums = &sums[k];
    } else {
      results[k] = result_of(call, k);
      reduction->result = &results[k];
      reduction->op = library_op(op);
    }
  }
  size_t bytes = 0;
  MUST(pkm_aggregate_workspace_bytes, &call->context, &source, reductions, call->request.count, &bytes);
  give_workspace(call, bytes);
  MUST(pkm_aggregate, &call->context, &source, reductions, call->request.count);
}

void stress_end_sums(stress_call *call) {
  for (uint32_t k = 0; k < call->request.count; k++) {
    if (!has_sums_table(call, k)) continue;
    pkm_sums sums = sums_of(call, k);
    pkm_result result = result_of(call, k);
    MUST(pkm_decode_sums, &call->context, &sums, &result);
  }
  MUST(pkm_finish, &call->context);
}
