/* Packmin's whole public calls: clear, reduce and decode. */
#include "bench/bench.h"

static void must_succeed(pkm_status status, const pkm_error *error) {
  if (status == PKM_OK) return;
  (void)fprintf(stderr, "%s\n", error->message);
  exit(1);
}

static int reduce(const bench_job *job, pkm_strategy strategy) {
  pkm_error error;
  pkm_table table = {.size = sizeof table, .cells = cells_of(job), .type = job->type, .op = job->op, .n = job->n};
  pkm_context context = {.size = sizeof context, .device = PKM_CUDA, .strategy = strategy};
  size_t bytes;
  must_succeed(pkm_table_bytes(&table, &bytes, &error), &error);
  must_succeed(pkm_workspace_bytes(&context, &table, job->rows, &context.workspace_bytes, &error), &error);
  bytes = (bytes + 255) / 256 * 256;
  MUST(256 + bytes + context.workspace_bytes <= job->scratch_bytes ? cudaSuccess : cudaErrorMemoryAllocation);
  /* No row is out of range, so nothing touches the report. */
  context.report = (pkm_report *)job->scratch;
  table.words = job->scratch + 256;
  context.workspace = job->scratch + 256 + bytes;

  pkm_batch batch = {.size = sizeof batch, .rows = job->rows, .values = job->values};
  pkm_canvas canvas = {sizeof canvas, {0, 1, job->width, PKM_LINEAR}, {0, 1, job->height, PKM_LINEAR}, 0};
  pkm_column x = {job->x, PKM_F32};
  pkm_column y = {job->y, PKM_F32};
  must_succeed(pkm_clear(&context, &table, &error), &error);
  must_succeed(job->points ? pkm_points(&context, &table, &batch, &canvas, x, y, &error)
                           : pkm_scatter(&context, &table, &batch, (pkm_column){job->index, PKM_U32}, &error),
               &error);
  must_succeed(pkm_decode(&context, &table, NULL, job->out_values, job->out_rows, &error), &error);
  return 1;
}

int with_packmin(const bench_job *job) { return reduce(job, PKM_STRATEGY_AUTO); }

int with_packmin_lock(const bench_job *job) { return reduce(job, PKM_STRATEGY_LOCK); }
