/* The calls that offer rows to a table. */
#include "lib/src/batch.h"
#include "lib/src/plan.h"
#include "lib/src/table.h"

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

static pkm_status begin(pkmi_call *call, const pkm_context *context, const pkm_table *table, pkm_error *error,
                        pkmi_job *job) {
  *job = (pkmi_job){.counting = 0};
  PKMI_TRY(pkmi_begin(call, context, error));
  return pkmi_take_table(call, "table", "table.words", table, &job->table);
}

static pkm_status run(pkmi_call *call, pkmi_job *job) {
  const pkm_context *context = &call->context;
  size_t scratch = scratch_bytes(call, &job->table, job->batch.rows);
  size_t locks = lock_bytes(call, &job->table);
  if (context->workspace_bytes < scratch + locks) {
    return PKMI_REFUSE(call, "context.workspace_bytes is %zu, but pkm_workspace_bytes asks for %zu",
                       context->workspace_bytes, scratch + locks);
  }
  PKMI_TRY(pkmi_take_array(call, "context.workspace", context->workspace, scratch + locks > 0, 16));
  PKMI_TRY(pkmi_open(call));
  if (job->batch.rows == 0) return PKM_OK;

  job->cas_loops = context->strategy == PKM_STRATEGY_CAS;
  if (locks) {
    job->locks = (pkm_lock *)((char *)context->workspace + scratch);
    PKMI_TRY(call->backend->set_ones(call, job->locks, locks));
  }
  return call->backend->reduce(call, job);
}

pkm_status pkm_scatter(const pkm_context *context, const pkm_table *table, const pkm_batch *batch, pkm_column index,
                       pkm_error *error) {
  pkmi_call call;
  pkmi_job job;
  PKMI_TRY(begin(&call, context, table, error, &job));
  return pkmi_run_scatter(run, &call, &job, batch, index);
}

pkm_status pkm_points(const pkm_context *context, const pkm_table *table, const pkm_batch *batch,
                      const pkm_canvas *canvas, pkm_column x, pkm_column y, pkm_error *error) {
  pkmi_call call;
  pkmi_job job;
  PKMI_TRY(begin(&call, context, table, error, &job));
  return pkmi_run_points(run, &call, &job, batch, canvas, x, y);
}

pkm_status pkm_finish(const pkm_context *context, pkm_error *error) {
  pkmi_call call;
  PKMI_TRY(pkmi_begin(&call, context, error));
  PKMI_TRY(
      pkmi_take_array(&call, "context.report", call.context.report, call.context.report != NULL, sizeof(uint64_t)));
  PKMI_TRY(pkmi_open(&call));
  return call.backend->finish(&call);
}
