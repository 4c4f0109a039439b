/* The calls that count rows. Their job makes the words that a wide table of first rows would get, and counts those. */
#include "lib/src/batch.h"
#include "lib/src/table.h"

static pkm_status begin(pkmi_call *call, const pkm_context *context, const pkm_counts *given, pkm_error *error,
                        pkmi_job *job) {
  pkm_counts counts;
  *job = (pkmi_job){.counting = 1};
  PKMI_TRY(pkmi_begin(call, context, error));
  PKMI_TRY(pkmi_take_struct(call, "counts", given, PKMI_THROUGH(pkm_counts, type), &counts, sizeof counts));
  pkm_table table = {sizeof table, counts.counts, counts.cells, counts.type, PKM_FIRST, 1, 1};
  PKMI_TRY(pkmi_describe_table(call, "counts", &table, &job->table));
  return pkmi_take_array(call, "counts.counts", counts.counts, counts.cells, sizeof *counts.counts);
}

static pkm_status run(pkmi_call *call, pkmi_job *job) {
  PKMI_TRY(pkmi_open(call));
  return job->batch.rows ? call->backend->reduce(call, job) : PKM_OK;
}

pkm_status pkm_count_scatter(const pkm_context *context, const pkm_counts *counts, const pkm_batch *batch,
                             pkm_column index, pkm_error *error) {
  pkmi_call call;
  pkmi_job job;
  PKMI_TRY(begin(&call, context, counts, error, &job));
  return pkmi_run_scatter(run, &call, &job, batch, index);
}

pkm_status pkm_count_points(const pkm_context *context, const pkm_counts *counts, const pkm_batch *batch,
                            const pkm_canvas *canvas, pkm_column x, pkm_column y, pkm_error *error) {
  pkmi_call call;
  pkmi_job job;
  PKMI_TRY(begin(&call, context, counts, error, &job));
  return pkmi_run_points(run, &call, &job, batch, canvas, x, y);
}
