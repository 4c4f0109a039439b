/* Reduces a stress batch through libpackmin's pkm_scatter or pkm_points, on either device. */
#include "lib/stress/case.h"
#include "lib/stress/watchdog.h"

size_t stress_library_workspace(const pkm_context *context, const pkm_table *table, uint64_t rows) {
  pkm_error error;
  size_t bytes = 0;
  if (pkm_workspace_bytes(context, table, rows, &bytes, &error)) stress_fail("pkm_workspace_bytes", error.message);
  return bytes;
}

void stress_call_library(const pkm_stress_batch *batch) {
  const stress_call *call = batch->user;
  pkm_batch rows = {sizeof rows, batch->count, call->first_row, batch->value, .out_of_range = PKM_SKIP};
  pkm_column cell = {batch->cell, PKM_U32};
  pkm_error error;
  /* As points: one line of pixels, each one unit wide, makes a cell's index its coordinate. */
  double cells = (double)batch->cells;
  pkm_canvas canvas = {sizeof canvas, .x = {.hi = cells, .pixels = (uint32_t)cells}, .y = {.hi = cells, .pixels = 1}};
  pkm_status status = call->as_points ? pkm_points(&call->context, &call->table, &rows, &canvas, cell, cell, &error)
                                      : pkm_scatter(&call->context, &call->table, &rows, cell, &error);
  if (status) stress_fail(call->as_points ? "pkm_points" : "pkm_scatter", error.message);
}
