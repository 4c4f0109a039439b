/* The calls of <packmin/dense.h>: they check their arguments and make a job of them. */
#include "lib/src/dense.h"

#include <string.h>

#include "lib/src/table.h"

/* A call's arrays as ranges of bytes, to find outputs that overlap another. */
typedef struct {
  const char *name;
  uintptr_t begin, end;
  int written;
} extent;

typedef struct {
  pkmi_call call;
  pkm_matrix matrix;
  pkmi_dense_job job;
  int scans;
  uint64_t skipped; /* columns before the range */
  extent extents[PKMI_MOST_ARRAYS];
  unsigned extent_count;
} request;

static pkm_status describe_matrix(request *r, const pkm_matrix *given) {
  pkm_matrix *matrix = &r->matrix;
  PKMI_TRY(pkmi_take_struct(&r->call, "matrix", given, PKMI_THROUGH(pkm_matrix, pitch), matrix, sizeof *matrix));
  PKMI_TRY(pkmi_take_column(&r->call, "matrix", (pkm_column){NULL, matrix->type}, 0));
  if (matrix->pitch == 0) matrix->pitch = matrix->columns;
  if (matrix->pitch < matrix->columns) {
    return PKMI_REFUSE(&r->call, "matrix.pitch is %llu, but a row has %llu columns", (pkmi_u64)matrix->pitch,
                       (pkmi_u64)matrix->columns);
  }
  /* With room for results of 8 bytes, n or one for each column. */
  uint64_t most = PTRDIFF_MAX / 8 / (matrix->rows ? matrix->rows : 1);
  if (matrix->pitch > most || PKM_MAX_N > most) {
    return PKMI_REFUSE(&r->call, "the size of matrix overflows: %llu rows, %llu elements apart", (pkmi_u64)matrix->rows,
                       (pkmi_u64)matrix->pitch);
  }
  r->job = (pkmi_dense_job){
      .type = matrix->type, .n = 1, .rows = matrix->rows, .length = matrix->columns, .pitch = matrix->pitch};
  return PKM_OK;
}

static pkm_status take_op(request *r, int op, const void *fill) {
  int plain = op & ~PKM_PROPAGATE_NAN;
  pkm_type type = r->job.type;
  if (plain != PKM_MIN && plain != PKM_MAX && plain != PKM_SUM && plain != PKM_PROD) {
    return PKMI_REFUSE(&r->call, "options.op is %d, but dense calls take PKM_MIN, PKM_MAX, PKM_SUM or PKM_PROD", op);
  }
  if (plain == PKM_PROD && type == PKM_TIME64) {
    return PKMI_REFUSE(&r->call, "options.op is PKM_PROD, but times cannot be multiplied");
  }
  if (fill && pkmi_is_arithmetic(op)) {
    return PKMI_REFUSE(&r->call, "options.fill is given, but a sum or product is never empty");
  }
  r->job.op = op;
  r->job.fill = pkmi_raw_fill(type, fill);
  return PKM_OK;
}

static pkm_status take_range(request *r, const pkm_range *given) {
  if (!given) return PKM_OK;
  pkm_range range;
  memcpy(&range, given, sizeof range);
  if (range.begin > range.end || range.end > r->matrix.columns) {
    return PKMI_REFUSE(&r->call, "options.range is [%llu, %llu), which %s the matrix's %llu columns",
                       (pkmi_u64)range.begin, (pkmi_u64)range.end,
                       range.begin > range.end ? "runs backwards through" : "is not within",
                       (pkmi_u64)r->matrix.columns);
  }
  r->skipped = r->job.first_column = range.begin;
  r->job.length = range.end - range.begin;
  return PKM_OK;
}

static pkm_status describe_reduce(request *r, const pkm_context *context, const pkm_matrix *matrix,
                                  const pkm_reduce_options *given, pkm_error *error) {
  pkm_reduce_options options = {.op = PKM_MIN};
  *r = (request){.scans = 0};
  PKMI_TRY(pkmi_begin(&r->call, context, error));
  PKMI_TRY(describe_matrix(r, matrix));
  if (given) {
    PKMI_TRY(
        pkmi_take_struct(&r->call, "options", given, PKMI_THROUGH(pkm_reduce_options, fill), &options, sizeof options));
  }
  PKMI_TRY(take_op(r, options.op, options.fill));
  if (options.n > PKM_MAX_N) return PKMI_REFUSE(&r->call, "options.n is %u, but the most is %d", options.n, PKM_MAX_N);
  if (options.n > 1 && pkmi_is_arithmetic(options.op)) {
    return PKMI_REFUSE(&r->call, "options.n is %u, but a row has one sum or product", options.n);
  }
  if (options.n) r->job.n = options.n;
  return take_range(r, options.range);
}

static pkm_status describe_scan(request *r, const pkm_context *context, const pkm_matrix *matrix,
                                const pkm_scan_options *given, pkm_error *error) {
  pkm_scan_options options = {.op = PKM_MIN};
  *r = (request){.scans = 1};
  PKMI_TRY(pkmi_begin(&r->call, context, error));
  PKMI_TRY(describe_matrix(r, matrix));
  if (given) {
    PKMI_TRY(
        pkmi_take_struct(&r->call, "options", given, PKMI_THROUGH(pkm_scan_options, fill), &options, sizeof options));
  }
  PKMI_TRY(take_op(r, options.op, options.fill));
  if (options.first_column > INT64_MAX - r->job.length) {
    return PKMI_REFUSE(&r->call, "options.first_column is %llu: with %llu columns, their numbers reach 2^63 - 1",
                       (pkmi_u64)options.first_column, r->job.length);
  }
  r->job.first_column = options.first_column;
  r->job.carry_values = options.carry_values;
  r->job.carry_columns = options.carry_columns;
  r->job.totals = (pkmi_results){options.total_values, options.total_columns};
  return PKM_OK;
}

static pkm_status take_array(request *r, const char *name, const void *data, uint64_t count, size_t item_bytes,
                             int written) {
  PKMI_TRY(pkmi_take_array(&r->call, name, data, count, item_bytes));
  if (count == 0) return PKM_OK;
  extent added = {name, (uintptr_t)data, (uintptr_t)data + count * item_bytes, written};
  for (const extent *other = r->extents; other < r->extents + r->extent_count; other++) {
    if ((written || other->written) && added.begin < other->end && other->begin < added.end) {
      return PKMI_REFUSE(&r->call, "%s overlaps %s", name, other->name);
    }
  }
  r->extents[r->extent_count++] = added;
  return PKM_OK;
}

static pkm_status take_pair(request *r, const char *values_name, const void *values, const char *columns_name,
                            const int64_t *columns, uint64_t count, int written) {
  pkmi_family family = pkmi_job_family(&r->job);
  if (columns && !pkmi_has_words(family)) {
    return PKMI_REFUSE(&r->call, "%s is given, but a sum or product has no columns", columns_name);
  }
  if (values) PKMI_TRY(take_array(r, values_name, values, count, pkmi_result_bytes(family, r->job.type), written));
  return columns ? take_array(r, columns_name, columns, count, sizeof *columns, written) : PKM_OK;
}

static pkm_status take_elements(request *r) {
  const pkm_matrix *matrix = &r->matrix;
  unsigned bytes = pkmi_type_bytes(matrix->type);
  if (matrix->rows == 0 || matrix->columns == 0) return PKM_OK;
  PKMI_TRY(take_array(r, "matrix.data", matrix->data, (matrix->rows - 1) * matrix->pitch + matrix->columns, bytes, 0));
  r->job.data = (const char *)matrix->data + r->skipped * bytes;
  return PKM_OK;
}

static size_t workspace_bytes(const request *r, const pkmi_dense_shape *shape) {
  return r->call.context.device == PKM_CUDA ? pkmi_round_up(pkmi_dense_workspace(&r->job, shape), 16) : 0;
}

static pkm_status give_workspace_bytes(request *r, size_t *bytes) {
  pkmi_dense_shape shape = pkmi_plan_dense(&r->job, r->scans);
  PKMI_TRY(pkmi_take_array(&r->call, "bytes", bytes, 1, sizeof *bytes));
  *bytes = workspace_bytes(r, &shape);
  return PKM_OK;
}

static pkm_status run(request *r) {
  const pkm_context *context = &r->call.context;
  const pkmi_dense_job *job = &r->job;
  pkmi_dense_shape shape = pkmi_plan_dense(job, r->scans);
  size_t needed = workspace_bytes(r, &shape);
  if (context->workspace_bytes < needed) {
    return PKMI_REFUSE(&r->call, "context.workspace_bytes is %zu, but pkm_dense_%s_workspace_bytes asks for %zu",
                       context->workspace_bytes, r->scans ? "scan" : "reduce", needed);
  }
  PKMI_TRY(take_array(r, "context.workspace", context->workspace, needed / 16, 16, 1));
  PKMI_TRY(pkmi_open(&r->call));
  return job->rows ? r->call.backend->dense(&r->call, job, &shape) : PKM_OK;
}

pkm_status pkm_dense_reduce_workspace_bytes(const pkm_context *context, const pkm_matrix *matrix,
                                            const pkm_reduce_options *options, size_t *bytes, pkm_error *error) {
  request r;
  PKMI_TRY(describe_reduce(&r, context, matrix, options, error));
  return give_workspace_bytes(&r, bytes);
}

pkm_status pkm_dense_scan_workspace_bytes(const pkm_context *context, const pkm_matrix *matrix,
                                          const pkm_scan_options *options, size_t *bytes, pkm_error *error) {
  request r;
  PKMI_TRY(describe_scan(&r, context, matrix, options, error));
  return give_workspace_bytes(&r, bytes);
}

pkm_status pkm_dense_reduce(const pkm_context *context, const pkm_matrix *matrix, const pkm_reduce_options *options,
                            void *values, int64_t *columns, pkm_error *error) {
  request r;
  PKMI_TRY(describe_reduce(&r, context, matrix, options, error));
  PKMI_TRY(take_elements(&r));
  PKMI_TRY(take_pair(&r, "values", values, "columns", columns, r.job.rows * r.job.n, 1));
  r.job.totals = (pkmi_results){values, columns};
  return run(&r);
}

pkm_status pkm_dense_scan(const pkm_context *context, const pkm_matrix *matrix, const pkm_scan_options *options,
                          void *values, int64_t *columns, pkm_error *error) {
  request r;
  pkmi_dense_job *job = &r.job;
  PKMI_TRY(describe_scan(&r, context, matrix, options, error));
  if (!pkmi_is_arithmetic(job->op) && !job->carry_values != !job->carry_columns) {
    return PKMI_REFUSE(&r.call, "options.carry_values and options.carry_columns must be given together");
  }
  PKMI_TRY(take_elements(&r));
  PKMI_TRY(take_pair(&r, "options.carry_values", job->carry_values, "options.carry_columns", job->carry_columns,
                     job->rows, 0));
  PKMI_TRY(take_pair(&r, "options.total_values", job->totals.values, "options.total_columns", job->totals.columns,
                     job->rows, 1));
  PKMI_TRY(take_pair(&r, "values", values, "columns", columns, job->rows * job->length, 1));
  job->running = (pkmi_results){values, columns};
  return run(&r);
}
