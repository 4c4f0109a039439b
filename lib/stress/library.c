/* Reduces a stress batch through libpackmin's pkm_scatter or pkm_points, on either device. */
#include "lib/stress/case.h"
#include "lib/stress/watchdog.h"

size_t stress_library_workspace(const pkm_context *context, const pkm_table *table, uint64_t rows) {
  pkm_error error;
  size_t bytes = 0;
  if (pkm_workspace_bytes(context, table, rows, &bytes, &error)) stress_fail("pkm_workspace_bytes", error.message);
  return bytes;
}

pkm_canvas stress_line_of_pixels(uint64_t cells) {
  double end = (double)cells;
  return (pkm_canvas){sizeof(pkm_canvas), .x = {.hi = end, .pixels = (uint32_t)cells}, .y = {.hi = end, .pixels = 1}};
}

void stress_call_library(const pkm_stress_batch *batch) {
  const stress_call *call = batch->user;
  pkm_batch rows = {sizeof rows, batch->count, call->first_row, batch->value, .out_of_range = PKM_SKIP};
  pkm_column cell = {batch->cell, PKM_U32};
  pkm_error error;
  pkm_canvas canvas = stress_line_of_pixels(batch->cells);
  pkm_status status = call->as_points ? pkm_points(&call->context, &call->table, &rows, &canvas, cell, cell, &error)
                                      : pkm_scatter(&call->context, &call->table, &rows, cell, &error);
  if (status) stress_fail(call->as_points ? "pkm_points" : "pkm_scatter", error.message);
}
