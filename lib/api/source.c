/* Checks the arguments of each source. */
#include <math.h>

#include "lib/api/arguments.h"

/* The argument that the job's table came from. */
static const char *target(const pkmi_job *job) { return job->reducer.kind == PKMI_COUNT ? "counts" : "table"; }

static pkm_status take_result(pkmi_call *call, const pkm_result *given, pkmi_reducer *reducer) {
  pkm_result result;
  if (reducer->kind != PKMI_SELECT) return PKMI_REFUSE(call, "batch.result is for pkm_scatter and pkm_points");
  PKMI_TRY(pkmi_take_struct(call, "batch.result", given, PKMI_THROUGH(pkm_result, rows), &result, sizeof result));
  reducer->select.is_one_shot = 1;
  return pkmi_take_result(call, &reducer->select.table, result, &reducer->select.result);
}

static pkm_status take_batch(pkmi_call *call, pkmi_job *job, const pkm_batch *given, pkm_batch *batch) {
  pkmi_reducer *reducer = &job->reducer;
  PKMI_TRY(pkmi_take_struct(call, "batch", given, PKMI_THROUGH(pkm_batch, out_of_range), batch, sizeof *batch));
  if ((unsigned)batch->out_of_range > PKM_SKIP) {
    return PKMI_REFUSE(call, "batch.out_of_range is %d, which is not a pkm_out_of_range", (int)batch->out_of_range);
  }
  reducer->features = batch->features ? batch->features : 1;
  if (batch->rows > (uint64_t)PTRDIFF_MAX / reducer->features) {
    return PKMI_REFUSE(call, "batch.rows is %llu: the batch's size overflows", (pkmi_u64)batch->rows);
  }
  if (reducer->values.type == PKM_NO_TYPE && batch->values) {
    return PKMI_REFUSE(call, "batch.values is given, but %s.type is not set", target(job));
  }
  reducer->values.data = batch->values;
  PKMI_TRY(pkmi_take_array(call, "batch.values", batch->values, batch->rows * reducer->features,
                           pkmi_type_bytes(reducer->values.type)));
  if (batch->valid) PKMI_TRY(pkmi_take_array(call, "batch.valid", batch->valid, batch->rows, 1));
  if (batch->result) PKMI_TRY(take_result(call, batch->result, reducer));
  job->source = (pkmi_source){
      .out_of_range = batch->out_of_range, .rows = batch->rows, .first_row = batch->first_row, .valid = batch->valid};
  unsigned wide = reducer->kind != PKMI_SELECT || reducer->select.table.wide;
  return pkmi_check_rows(call, wide, "batch.first_row", batch->first_row, batch->rows);
}

static pkm_status take_index(pkmi_call *call, const char *name, pkm_column index, pkmi_source *source) {
  PKMI_TRY(pkmi_take_column(call, name, index, source->rows));
  if (pkmi_type_has_nan(index.type)) return PKMI_REFUSE(call, "%s.type is not an integer type", name);
  source->index = index;
  if (call->context.device != PKM_CUDA || source->out_of_range == PKM_SKIP) return PKM_OK;
  if (!call->context.report) {
    return PKMI_REFUSE(call, "context.report is NULL, but a GPU needs one unless batch.out_of_range is PKM_SKIP");
  }
  source->report = (pkmi_report *)call->context.report;
  return pkmi_take_array(call, "context.report", call->context.report, 1, sizeof(uint64_t));
}

pkm_status pkmi_take_index_source(pkmi_call *call, pkmi_job *job, const pkm_batch *batch, pkm_column index) {
  const pkmi_reducer *reducer = &job->reducer;
  pkm_batch checked;
  PKMI_TRY(take_batch(call, job, batch, &checked));
  if (checked.category.data) return PKMI_REFUSE(call, "batch.category is for pkm_points");
  if (reducer->cells % reducer->features) {
    return PKMI_REFUSE(call, "%s.cells is %llu, which is not a multiple of batch.features, %u", target(job),
                       reducer->cells, reducer->features);
  }
  job->source.kind = PKMI_BY_INDEX;
  job->source.index_limit = reducer->cells / reducer->features;
  return take_index(call, "index", index, &job->source);
}

static pkm_status take_axis(pkmi_call *call, const char *name, pkm_axis axis, pkm_column column, uint64_t rows,
                            pkmi_axis_map *map) {
  PKMI_TRY(pkmi_take_column(call, name, column, rows));
  if ((unsigned)axis.scale > PKM_LOG) {
    return PKMI_REFUSE(call, "canvas.%s.scale is %d, which is not a pkm_scale", name, (int)axis.scale);
  }
  if (!isfinite(axis.lo) || !isfinite(axis.hi) || axis.lo == axis.hi) {
    return PKMI_REFUSE(call, "the %s range is (%g, %g), but its ends must be finite and differ", name, axis.lo,
                       axis.hi);
  }
  int falls = axis.lo > axis.hi;
  pkm_axis rising = falls ? (pkm_axis){axis.hi, axis.lo, axis.pixels, axis.scale} : axis;
  if (axis.scale == PKM_LOG && rising.lo <= 0) {
    return PKMI_REFUSE(call, "the %s range is (%g, %g), but must be positive on a log axis", name, axis.lo, axis.hi);
  }
  double lo = pkmi_scaled(axis.scale, rising.lo);
  double width = pkmi_scaled(axis.scale, rising.hi) - lo;
  double slope = axis.pixels / width;
  if (isinf(width)) {
    return PKMI_REFUSE(call, "the %s range (%g, %g) is too wide: its width overflows", name, axis.lo, axis.hi);
  }
  if (!(width > 0) || !isfinite(slope)) {
    return PKMI_REFUSE(call, "the %s range (%.17g, %.17g) is too narrow to divide into pixels", name, axis.lo, axis.hi);
  }
  /* An axis with no pixels keeps no point. */
  if (axis.pixels == 0) rising.lo = INFINITY;
  *map = (pkmi_axis_map){column, rising, slope, -lo * slope, falls ? axis.pixels - 1 : 0, falls ? ~0U : 1};
  return PKM_OK;
}

pkm_status pkmi_take_pixel_source(pkmi_call *call, pkmi_job *job, const pkm_batch *batch, const pkm_canvas *canvas,
                                  pkm_column x, pkm_column y) {
  pkmi_source *source = &job->source;
  pkm_batch checked;
  pkm_canvas axes;
  PKMI_TRY(take_batch(call, job, batch, &checked));
  if (checked.features > 1) return PKMI_REFUSE(call, "batch.features is for pkm_scatter");
  PKMI_TRY(pkmi_take_struct(call, "canvas", canvas, PKMI_THROUGH(pkm_canvas, categories), &axes, sizeof axes));
  PKMI_TRY(take_axis(call, "x", axes.x, x, source->rows, &source->x));
  PKMI_TRY(take_axis(call, "y", axes.y, y, source->rows, &source->y));
  source->kind = PKMI_BY_PIXEL;
  source->index_limit = 1;
  if (axes.categories || checked.category.type != PKM_NO_TYPE || checked.category.data) {
    source->index_limit = axes.categories;
    PKMI_TRY(take_index(call, "batch.category", checked.category, source));
  }
  uint64_t cells;
  if (__builtin_mul_overflow((uint64_t)axes.x.pixels * axes.y.pixels, source->index_limit, &cells) ||
      cells != job->reducer.cells) {
    return PKMI_REFUSE(call, "%s.cells is %llu, but the canvas has %u x %u pixels and %llu categories", target(job),
                       job->reducer.cells, axes.y.pixels, axes.x.pixels, (pkmi_u64)axes.categories);
  }
  return PKM_OK;
}
