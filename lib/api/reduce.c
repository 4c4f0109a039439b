/* The calls that join a source to a reducer, and run the two. */
#include <fenv.h>

#include "lib/api/arguments.h"
#include "lib/plan/plan.h"

int pkm_version(void) { return PKM_VERSION; }

/* A workspace holds the kernels' scratch, and then the locks. */
static size_t scratch_bytes(const pkmi_call *call, const pkm_table *table, uint64_t rows) {
  return call->context.device == PKM_CUDA ? pkmi_scratch_bytes(table, call->context.strategy, rows) : 0;
}

static size_t lock_bytes(const pkmi_call *call, const pkm_table *table) {
  return call->context.strategy == PKM_STRATEGY_LOCK ? table->cells * sizeof(pkm_lock) : 0;
}

pkm_status pkm_workspace_bytes(const pkm_context *context, const pkm_table *table, uint64_t rows, size_t *bytes,
                               pkm_error *error) {
  pkmi_call call;
  pkm_table checked;
  PKMI_TRY(pkmi_begin(&call, context, error));
  PKMI_TRY(pkmi_describe_table(&call, "table", table, &checked));
  PKMI_TRY(pkmi_take_array(&call, "bytes", bytes, 1, sizeof *bytes));
  *bytes = scratch_bytes(&call, &checked, rows) + lock_bytes(&call, &checked);
  return PKM_OK;
}

/* A reducer checks the struct that describes its table. */
typedef pkm_status take_reducer_fn(pkmi_call *call, const void *given, pkmi_reducer *reducer);

static pkm_status take_select(pkmi_call *call, const void *given, pkmi_reducer *reducer) {
  pkm_table table;
  PKMI_TRY(pkmi_take_table(call, "table", "table.words", given, &table));
  pkmi_select select = {.table = table, .cas_loops = call->context.strategy == PKM_STRATEGY_CAS};
  *reducer = (pkmi_reducer){.kind = PKMI_SELECT, .cells = table.cells, .values.type = table.type, .select = select};
  return PKM_OK;
}

static pkm_status take_count(pkmi_call *call, const void *given, pkmi_reducer *reducer) {
  pkm_counts counts;
  PKMI_TRY(pkmi_take_struct(call, "counts", given, PKMI_THROUGH(pkm_counts, type), &counts, sizeof counts));
  PKMI_TRY(pkmi_check_type(call, "counts", counts.type));
  *reducer = (pkmi_reducer){
      .kind = PKMI_COUNT, .cells = counts.cells, .values.type = counts.type, .counts = (pkmi_u64 *)counts.counts};
  return pkmi_take_array(call, "counts.counts", counts.counts, counts.cells, sizeof *counts.counts);
}

static pkm_status take_workspace(pkmi_call *call, uint64_t rows, pkmi_select *select) {
  const pkm_context *context = &call->context;
  size_t scratch = scratch_bytes(call, &select->table, rows);
  size_t locks = lock_bytes(call, &select->table);
  if (context->workspace_bytes < scratch + locks) {
    return PKMI_REFUSE(call, "context.workspace_bytes is %zu, but pkm_workspace_bytes asks for %zu",
                       context->workspace_bytes, scratch + locks);
  }
  PKMI_TRY(pkmi_take_array(call, "context.workspace", context->workspace, scratch + locks > 0, 16));
  if (locks) select->locks = (pkm_lock *)((char *)context->workspace + scratch);
  return PKM_OK;
}

static pkm_status explain(const pkmi_call *call, pkmi_report found) {
  if (found.count == 0) return PKM_OK;
  if (call->error) *call->error = (pkm_error){.lowest_row = ~found.inverted_row, .row_count = found.count};
  return PKMI_FAIL(
      call, PKM_OUT_OF_RANGE,
      "the index or category is out of range in %llu row%s, first in row %llu; the other rows were applied",
      found.count, found.count == 1 ? "" : "s", ~found.inverted_row);
}

/* Clears what must be cleared, reduces, and decodes a one-shot batch, unless one kernel does all three. */
static pkm_status run_select(const pkmi_call *call, const pkmi_job *job) {
  const pkmi_select *select = &job->reducer.select;
  const pkm_table *table = &select->table;
  if (call->context.device == PKM_CUDA && pkmi_fits_one_block(job)) return call->executor->reduce(call, job);
  if (select->is_one_shot && table->cells)
    PKMI_TRY(call->executor->set_ones(call, table->words, pkmi_table_bytes(table)));
  if (job->source.rows && select->locks)
    PKMI_TRY(call->executor->set_ones(call, select->locks, lock_bytes(call, table)));
  if (job->source.rows) PKMI_TRY(call->executor->reduce(call, job));
  return select->is_one_shot ? pkmi_decode(call, table, select->result) : PKM_OK;
}

static pkm_status run(pkmi_call *call, pkmi_job job) {
  if (job.reducer.kind == PKMI_SELECT) PKMI_TRY(take_workspace(call, job.source.rows, &job.reducer.select));
  PKMI_TRY(pkmi_open(call));
  /* The CPU reports rows out of range now. A GPU leaves them in the context's report, for pkm_finish. */
  pkmi_report found = {0, 0};
  if (call->context.device == PKM_CPU) job.source.report = &found;
  if (job.reducer.kind == PKMI_SELECT) {
    PKMI_TRY(run_select(call, &job));
  } else if (job.source.rows) {
    PKMI_TRY(call->executor->reduce(call, &job));
  }
  return explain(call, found);
}

static pkm_status by_index(take_reducer_fn *take_reducer, const pkm_context *context, const void *table,
                           const pkm_batch *batch, pkm_column index, pkm_error *error) {
  pkmi_call call;
  pkmi_job job;
  PKMI_TRY(pkmi_begin(&call, context, error));
  PKMI_TRY(take_reducer(&call, table, &job.reducer));
  PKMI_TRY(pkmi_take_index_source(&call, &job, batch, index));
  return run(&call, job);
}

static pkm_status by_pixel(take_reducer_fn *take_reducer, const pkm_context *context, const void *table,
                           const pkm_batch *batch, const pkm_canvas *canvas, pkm_column x, pkm_column y,
                           pkm_error *error) {
  pkmi_call call;
  pkmi_job job;
  PKMI_TRY(pkmi_begin(&call, context, error));
  PKMI_TRY(take_reducer(&call, table, &job.reducer));
  /* The caller's rounding mode, or flush-to-zero from -ffast-math, must not move a pixel. New threads inherit this. */
  fenv_t callers;
  (void)fegetenv(&callers);
  (void)fesetenv(FE_DFL_ENV);
  pkm_status status = pkmi_take_pixel_source(&call, &job, batch, canvas, x, y);
  if (status == PKM_OK) status = run(&call, job);
  (void)fesetenv(&callers);
  return status;
}

pkm_status pkm_scatter(const pkm_context *context, const pkm_table *table, const pkm_batch *batch, pkm_column index,
                       pkm_error *error) {
  return by_index(take_select, context, table, batch, index, error);
}

pkm_status pkm_points(const pkm_context *context, const pkm_table *table, const pkm_batch *batch,
                      const pkm_canvas *canvas, pkm_column x, pkm_column y, pkm_error *error) {
  return by_pixel(take_select, context, table, batch, canvas, x, y, error);
}

pkm_status pkm_count_scatter(const pkm_context *context, const pkm_counts *counts, const pkm_batch *batch,
                             pkm_column index, pkm_error *error) {
  return by_index(take_count, context, counts, batch, index, error);
}

pkm_status pkm_count_points(const pkm_context *context, const pkm_counts *counts, const pkm_batch *batch,
                            const pkm_canvas *canvas, pkm_column x, pkm_column y, pkm_error *error) {
  return by_pixel(take_count, context, counts, batch, canvas, x, y, error);
}

pkm_status pkm_finish(const pkm_context *context, pkm_error *error) {
  pkmi_call call;
  PKMI_TRY(pkmi_begin(&call, context, error));
  PKMI_TRY(
      pkmi_take_array(&call, "context.report", call.context.report, call.context.report != NULL, sizeof(uint64_t)));
  PKMI_TRY(pkmi_open(&call));
  pkmi_report found = {0, 0};
  if (call.executor->finish) PKMI_TRY(call.executor->finish(&call, &found));
  return explain(&call, found);
}
