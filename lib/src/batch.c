#include "lib/src/batch.h"

#include <fenv.h>
#include <math.h>

#include "lib/src/table.h"

/* The argument that the job's table came from. */
static const char *target(const pkmi_job *job) { return job->counting ? "counts" : "table"; }

static pkm_status take_batch(pkmi_call *call, const pkm_batch *given, pkmi_job *job) {
  pkm_batch *batch = &job->batch;
  PKMI_TRY(pkmi_take_struct(call, "batch", given, PKMI_THROUGH(pkm_batch, out_of_range), batch, sizeof *batch));
  if ((unsigned)batch->out_of_range > PKM_SKIP) {
    return PKMI_REFUSE(call, "batch.out_of_range is %d, which is not a pkm_out_of_range", (int)batch->out_of_range);
  }
  if (batch->features == 0) batch->features = 1;
  if (batch->rows > (uint64_t)PTRDIFF_MAX / batch->features) {
    return PKMI_REFUSE(call, "batch.rows is %llu: the batch's size overflows", (pkmi_u64)batch->rows);
  }
  if (job->table.type == PKM_NO_TYPE && batch->values) {
    return PKMI_REFUSE(call, "batch.values is given, but %s.type is not set", target(job));
  }
  PKMI_TRY(pkmi_take_array(call, "batch.values", batch->values, batch->rows * batch->features,
                           pkmi_type_bytes(job->table.type)));
  if (batch->valid) PKMI_TRY(pkmi_take_array(call, "batch.valid", batch->valid, batch->rows, 1));
  return pkmi_check_rows(call, &job->table, "batch.first_row", batch->first_row, batch->rows);
}

static pkm_status take_index(pkmi_call *call, const char *name, pkm_column index, pkmi_job *job) {
  PKMI_TRY(pkmi_take_column(call, name, index, job->batch.rows));
  if (index.type < PKM_I8 || index.type > PKM_U64) return PKMI_REFUSE(call, "%s.type is not an integer type", name);
  job->index = index;
  if (call->context.device != PKM_CUDA || job->batch.out_of_range == PKM_SKIP) return PKM_OK;
  if (!call->context.report) {
    return PKMI_REFUSE(call, "context.report is NULL, but a GPU needs one unless batch.out_of_range is PKM_SKIP");
  }
  job->strays = (pkmi_strays *)call->context.report;
  return pkmi_take_array(call, "context.report", call->context.report, 1, sizeof(uint64_t));
}

pkm_status pkmi_run_scatter(pkmi_run_fn *run, pkmi_call *call, pkmi_job *job, const pkm_batch *batch,
                            pkm_column index) {
  PKMI_TRY(take_batch(call, batch, job));
  if (job->batch.category.data) return PKMI_REFUSE(call, "batch.category is for pkm_points");
  if (job->table.cells % job->batch.features) {
    return PKMI_REFUSE(call, "%s.cells is %llu, which is not a multiple of batch.features, %u", target(job),
                       (pkmi_u64)job->table.cells, job->batch.features);
  }
  job->index_limit = job->table.cells / job->batch.features;
  PKMI_TRY(take_index(call, "index", index, job));
  return run(call, job);
}

static pkm_status take_ruler(pkmi_call *call, const char *name, pkm_axis axis, pkm_column column, uint64_t rows,
                             pkmi_ruler *ruler) {
  PKMI_TRY(pkmi_take_column(call, name, column, rows));
  if ((unsigned)axis.scale > PKM_LOG) {
    return PKMI_REFUSE(call, "canvas.%s.scale is %d, which is not a pkm_scale", name, (int)axis.scale);
  }
  if (!isfinite(axis.lo) || !isfinite(axis.hi) || axis.lo >= axis.hi) {
    return PKMI_REFUSE(call, "the %s range is (%g, %g), but must be finite and rising", name, axis.lo, axis.hi);
  }
  if (axis.scale == PKM_LOG && axis.lo <= 0) {
    return PKMI_REFUSE(call, "the %s range is (%g, %g), but must be positive on a log axis", name, axis.lo, axis.hi);
  }
  double lo = pkmi_scaled(axis.scale, axis.lo);
  double width = pkmi_scaled(axis.scale, axis.hi) - lo;
  double slope = axis.pixels / width;
  if (!(width > 0) || !isfinite(slope)) {
    return PKMI_REFUSE(call, "the %s range (%.17g, %.17g) is too narrow to divide into pixels", name, axis.lo, axis.hi);
  }
  /* An axis with no pixels keeps no point. */
  if (axis.pixels == 0) axis.lo = INFINITY;
  *ruler = (pkmi_ruler){column, axis, slope, -lo * slope};
  return PKM_OK;
}

static pkm_status take_points(pkmi_call *call, pkmi_job *job, const pkm_batch *batch, const pkm_canvas *given,
                              pkm_column x, pkm_column y) {
  pkm_canvas canvas;
  job->points = 1;
  job->index_limit = 1;
  PKMI_TRY(take_batch(call, batch, job));
  if (job->batch.features > 1) return PKMI_REFUSE(call, "batch.features is for pkm_scatter");
  PKMI_TRY(pkmi_take_struct(call, "canvas", given, PKMI_THROUGH(pkm_canvas, categories), &canvas, sizeof canvas));
  PKMI_TRY(take_ruler(call, "x", canvas.x, x, job->batch.rows, &job->x));
  PKMI_TRY(take_ruler(call, "y", canvas.y, y, job->batch.rows, &job->y));
  if (canvas.categories || job->batch.category.type != PKM_NO_TYPE || job->batch.category.data) {
    job->index_limit = canvas.categories;
    PKMI_TRY(take_index(call, "batch.category", job->batch.category, job));
  }
  uint64_t cells;
  if (__builtin_mul_overflow((uint64_t)canvas.x.pixels * canvas.y.pixels, job->index_limit, &cells) ||
      cells != job->table.cells) {
    return PKMI_REFUSE(call, "%s.cells is %llu, but the canvas has %u x %u pixels and %llu categories", target(job),
                       (pkmi_u64)job->table.cells, canvas.y.pixels, canvas.x.pixels, (pkmi_u64)canvas.categories);
  }
  return PKM_OK;
}

pkm_status pkmi_run_points(pkmi_run_fn *run, pkmi_call *call, pkmi_job *job, const pkm_batch *batch,
                           const pkm_canvas *canvas, pkm_column x, pkm_column y) {
  /* The caller's rounding mode, or flush-to-zero from -ffast-math, must not move a pixel. New threads inherit this. */
  fenv_t callers;
  (void)fegetenv(&callers);
  (void)fesetenv(FE_DFL_ENV);
  pkm_status status = take_points(call, job, batch, canvas, x, y);
  if (status == PKM_OK) status = run(call, job);
  (void)fesetenv(&callers);
  return status;
}
