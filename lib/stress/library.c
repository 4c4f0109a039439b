/* A batch through the library's public calls, on either device. */
#include "lib/stress/matrix.h"
#include "lib/stress/watchdog.h"

size_t stress_library_scratch(const pkm_context *context, const pkm_table *table, uint64_t rows) {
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
  if (call->as_points) {
    /* One line of pixels, each one unit wide, makes a cell's index its coordinate. */
    double cells = (double)batch->cells;
    pkm_canvas canvas = {sizeof canvas, .x = {.hi = cells, .pixels = (uint32_t)batch->cells},
                         .y = {.hi = cells, .pixels = 1}};
    if (pkm_points(&call->context, &call->table, &rows, &canvas, cell, cell, &error)) {
      stress_fail("pkm_points", error.message);
    }
  } else if (pkm_scatter(&call->context, &call->table, &rows, cell, &error)) {
    stress_fail("pkm_scatter", error.message);
  }
}
