/* The short forms of pkm_aggregate: one batch, into one table of words or of counts. */
#include "lib/api/keyed.h"
#include "lib/plan/plan.h"

int pkm_version(void) { return PKM_VERSION; }

/* A workspace holds the kernels' scratch, and then the locks. */
static size_t scratch_bytes(const pkmi_call *call, const pkm_table *table, uint64_t rows) {
  return call->context.device == PKM_CUDA ? pkmi_scratch_bytes(table, call->context.strategy, rows) : 0;
}

pkm_status pkm_workspace_bytes(const pkm_context *context, const pkm_table *table, uint64_t rows, size_t *bytes,
                               pkm_error *error) {
  pkmi_call call;
  pkm_table checked;
  PKMI_TRY(pkmi_begin(&call, context, error));
  PKMI_TRY(pkmi_describe_table(&call, "table", table, &checked));
  PKMI_TRY(pkmi_take_array(&call, "bytes", bytes, 1, sizeof *bytes));
  *bytes = scratch_bytes(&call, &checked, rows) + pkmi_lock_bytes(&call, &checked);
  return PKM_OK;
}

/* The argument that the rows go to, and what it says of itself. */
typedef struct {
  const char *name;
  uint64_t cells;
  pkm_type type;
} target;

/* Completes a source that has its kind and its own columns from a batch, and checks both. */
static pkm_status take_batch(pkmi_call *call, target to, const pkm_batch *given, pkm_source source, pkm_batch *batch,
                             pkmi_request *request) {
  int by_pixel = source.kind == PKM_BY_PIXEL;
  PKMI_TRY(pkmi_take_struct(call, "batch", given, PKMI_THROUGH(pkm_batch, out_of_range), batch, sizeof *batch));
  if (batch->features == 0) batch->features = 1;
  if (to.type == PKM_NO_TYPE && batch->values) {
    return PKMI_REFUSE(call, "batch.values is given, but %s.type is not set", to.name);
  }
  if (by_pixel && batch->features > 1) return PKMI_REFUSE(call, "batch.features is for pkm_scatter");
  if (!by_pixel && batch->category.data) return PKMI_REFUSE(call, "batch.category is for pkm_points");
  if (to.cells % batch->features) {
    return PKMI_REFUSE(call, "%s.cells is %llu, which is not a multiple of batch.features, %u", to.name,
                       (pkmi_u64)to.cells, batch->features);
  }
  PKMI_TRY(pkmi_take_values(call, "batch.values", (pkm_column){batch->values, to.type}, batch->rows, batch->features));
  source.out_of_range = batch->out_of_range;
  source.rows = batch->rows;
  source.first_row = batch->first_row;
  source.valid = batch->valid;
  source.cells = by_pixel ? 0 : to.cells / batch->features;
  if (by_pixel) source.index = batch->category;
  pkmi_source_names names = {"batch.out_of_range", "batch.first_row", "batch.valid",
                             by_pixel ? "batch.category" : "index"};
  uint64_t cells;
  PKMI_TRY(pkmi_take_source(call, &names, &source, &request->source, &cells));
  if (!source.canvas || cells * batch->features == to.cells) return PKM_OK;
  return PKMI_REFUSE(call, "%s.cells is %llu, but the canvas has %u x %u pixels and %llu categories", to.name,
                     (pkmi_u64)to.cells, source.canvas->y.pixels, source.canvas->x.pixels,
                     (pkmi_u64)source.canvas->categories);
}

typedef pkm_status short_form(pkmi_call *call, const void *given, const pkm_batch *batch, pkm_source source);

static pkm_status select_into(pkmi_call *call, const void *given, const pkm_batch *batch, pkm_source source) {
  pkm_table table;
  pkm_batch checked;
  pkmi_request request;
  PKMI_TRY(pkmi_take_table(call, "table", "table.words", given, &table));
  PKMI_TRY(take_batch(call, (target){"table", table.cells, table.type}, batch, source, &checked, &request));
  PKMI_TRY(pkmi_check_rows(call, table.wide, "batch.first_row", checked.first_row, checked.rows));
  size_t scratch = scratch_bytes(call, &table, checked.rows);
  size_t locks = pkmi_lock_bytes(call, &table);
  PKMI_TRY(pkmi_take_workspace(call, scratch + locks, "pkm_workspace_bytes"));
  request.select_count = 1;
  request.accumulator_count = 0;
  request.selects[0] = pkmi_selection(call, &table, checked.values, checked.features);
  if (locks) request.selects[0].select.locks = (pkm_lock *)((char *)call->context.workspace + scratch);
  return pkmi_run_request(call, &request);
}

static pkm_status count_into(pkmi_call *call, const void *given, const pkm_batch *batch, pkm_source source) {
  pkm_counts counts;
  pkm_batch checked;
  pkmi_request request;
  PKMI_TRY(pkmi_take_struct(call, "counts", given, PKMI_THROUGH(pkm_counts, type), &counts, sizeof counts));
  PKMI_TRY(pkmi_check_type(call, "counts", counts.type));
  PKMI_TRY(pkmi_take_array(call, "counts.counts", counts.counts, counts.cells, sizeof *counts.counts));
  PKMI_TRY(take_batch(call, (target){"counts", counts.cells, counts.type}, batch, source, &checked, &request));
  call->context.workspace = NULL; /* these calls promise not to use one */
  request.select_count = 0;
  request.accumulator_count = 1;
  request.accumulators[0] = (pkmi_accumulator){.values = pkmi_counted(checked.values, counts.type),
                                               .features = checked.features,
                                               .planes = {.counts = (pkmi_u64 *)counts.counts, .cells = counts.cells}};
  return pkmi_run_request(call, &request);
}

static pkm_status by_index(short_form *run, const pkm_context *context, const void *table, const pkm_batch *batch,
                           pkm_column index, pkm_error *error) {
  pkmi_call call;
  PKMI_TRY(pkmi_begin(&call, context, error));
  return run(&call, table, batch, (pkm_source){.kind = PKM_BY_INDEX, .index = index});
}

static pkm_status by_pixel(short_form *run, const pkm_context *context, const void *table, const pkm_batch *batch,
                           const pkm_canvas *canvas, pkm_column x, pkm_column y, pkm_error *error) {
  pkmi_call call;
  fenv_t callers;
  PKMI_TRY(pkmi_begin(&call, context, error));
  pkmi_set_default_environment(&callers);
  pkm_status status = run(&call, table, batch, (pkm_source){.kind = PKM_BY_PIXEL, .canvas = canvas, .x = x, .y = y});
  (void)fesetenv(&callers);
  return status;
}

pkm_status pkm_scatter(const pkm_context *context, const pkm_table *table, const pkm_batch *batch, pkm_column index,
                       pkm_error *error) {
  return by_index(select_into, context, table, batch, index, error);
}

pkm_status pkm_points(const pkm_context *context, const pkm_table *table, const pkm_batch *batch,
                      const pkm_canvas *canvas, pkm_column x, pkm_column y, pkm_error *error) {
  return by_pixel(select_into, context, table, batch, canvas, x, y, error);
}

pkm_status pkm_count_scatter(const pkm_context *context, const pkm_counts *counts, const pkm_batch *batch,
                             pkm_column index, pkm_error *error) {
  return by_index(count_into, context, counts, batch, index, error);
}

pkm_status pkm_count_points(const pkm_context *context, const pkm_counts *counts, const pkm_batch *batch,
                            const pkm_canvas *canvas, pkm_column x, pkm_column y, pkm_error *error) {
  return by_pixel(count_into, context, counts, batch, canvas, x, y, error);
}
