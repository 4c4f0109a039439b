/* Runs a call on a GPU: checks where its arrays are, and queues the kernels of its plan. */
#include "kernels/common/launch.h"
#include "lib/core/call.h"
#include "lib/plan/lines.h"
#include "lib/plan/request.h"

#define NO_GPU "context.device is PKM_CUDA, but no GPU can be used: "

/* Machine code runs on any driver of its toolkit's major version, but PTX needs one as new as the toolkit. CUDA gives
 * the first of these errors for no driver at all, too. */
static pkm_status check_driver(const pkmi_call *call, cudaError_t error) {
  int found = 0;
  int is_too_old = error == cudaErrorInsufficientDriver || error == cudaErrorUnsupportedPtxVersion ||
                   error == cudaErrorCallRequiresNewerDriver;
  if (!is_too_old || cudaDriverGetVersion(&found) != cudaSuccess) return PKM_OK;
  if (found == 0) return PKMI_FAIL(call, PKM_NO_CUDA, NO_GPU "no NVIDIA driver is installed");
  return PKMI_FAIL(call, PKM_NO_CUDA,
                   NO_GPU
                   "the NVIDIA driver is too old. It supports CUDA %d.%d, but this build of Packmin "
                   "needs one for CUDA %d.%d or later",
                   found / 1000, found % 1000 / 10, CUDART_VERSION / 1000,
                   error == cudaErrorInsufficientDriver ? 0 : CUDART_VERSION % 1000 / 10);
}

static pkm_status checked(const pkmi_call *call, const char *doing, cudaError_t error) {
  if (error == cudaSuccess) return PKM_OK;
  PKMI_TRY(check_driver(call, error));
  return PKMI_FAIL(call, PKM_CUDA_FAILED, "CUDA failed while %s: %s", doing, cudaGetErrorString(error));
}

/* Memory that is allocated in stream order during a capture exists only once the graph runs. */
static int is_capturing(const pkmi_call *call) {
  enum cudaStreamCaptureStatus status;
  return cudaStreamIsCapturing(call->context.stream, &status) == cudaSuccess && status != cudaStreamCaptureStatusNone;
}

static pkm_status open_device(const pkmi_call *call) {
  int device;
  cudaError_t error = cudaGetDevice(&device);
  if (error != cudaSuccess) {
    PKMI_TRY(check_driver(call, error));
    return PKMI_FAIL(call, PKM_NO_CUDA, NO_GPU "%s", cudaGetErrorString(error));
  }
  /* A kernel that touches the wrong memory breaks every later CUDA call in the process. */
  for (unsigned i = 0; i < call->array_count; i++) {
    const char *name = call->arrays[i].name;
    struct cudaPointerAttributes location;
    PKMI_TRY(checked(call, "locating an array", cudaPointerGetAttributes(&location, call->arrays[i].data)));
    if (location.type == cudaMemoryTypeManaged) continue;
    if (location.type == cudaMemoryTypeUnregistered && is_capturing(call)) continue;
    if (location.type != cudaMemoryTypeDevice) {
      return PKMI_REFUSE(call, "%s is host memory, but context.device is PKM_CUDA", name);
    }
    if (location.device != device) {
      return PKMI_REFUSE(call, "%s is on GPU %d, but the current one is GPU %d", name, location.device, device);
    }
  }
  return PKM_OK;
}

static pkm_status set_bytes(const pkmi_call *call, void *data, int byte, size_t bytes) {
  return checked(call, "clearing", cudaMemsetAsync(data, byte, bytes, call->context.stream));
}

/* Each thread remembers its last GPU's properties: asking again would be 2% of a small call. */
static cudaError_t describe_gpu(pkmi_gpu *gpu) {
  static _Thread_local pkmi_gpu known;
  static _Thread_local int known_device = -1;
  int device;
  cudaError_t error = cudaGetDevice(&device);
  if (!error && device != known_device) {
    error = cudaDeviceGetAttribute(&known.multiprocessors, cudaDevAttrMultiProcessorCount, device);
    if (!error) error = cudaDeviceGetAttribute(&known.shared_bytes, cudaDevAttrMaxSharedMemoryPerBlockOptin, device);
    if (!error) error = cudaDeviceGetAttribute(&known.l2_bytes, cudaDevAttrL2CacheSize, device);
    known_device = error ? -1 : device;
  }
  *gpu = known;
  return error;
}

/* In the order of the kernels' bits. */
static pkmi_launcher *const LAUNCHERS[PKMI_KERNEL_COUNT] = {
    pkmi_launch_direct_select, pkmi_launch_sample,    pkmi_launch_cull_bounds,    pkmi_launch_sweep,
    pkmi_launch_sweep,         pkmi_launch_partition, pkmi_launch_reduce_buckets, pkmi_launch_reduce_buckets,
    pkmi_launch_group_rows,    pkmi_launch_features,  pkmi_launch_one_block,      pkmi_launch_open_sparse,
    pkmi_launch_close_sparse};

static pkm_status run_phase(const pkmi_call *call, const pkmi_job *job, const pkmi_phase *phase) {
  for (pkmi_phase part = *phase; part.begin < phase->end; part.begin = part.end) {
    part.end = pkmi_smaller(part.begin + part.length, phase->end);
    for (unsigned kernels = part.kernels; kernels; kernels &= kernels - 1) {
      pkmi_launcher *launch = LAUNCHERS[__builtin_ctz(kernels)];
      PKMI_TRY(
          checked(call, "launching a reduction", launch(job, &part, call->context.workspace, call->context.stream)));
    }
  }
  return PKM_OK;
}

static pkm_status run_selection(const pkmi_call *call, const pkmi_gpu *gpu, const pkmi_job *job) {
  pkmi_gpu_plan plan;
  pkmi_plan_for_gpu(job, gpu, &plan);
  for (unsigned i = 0; i < plan.phase_count; i++) PKMI_TRY(run_phase(call, job, &plan.phases[i]));
  return PKM_OK;
}

static pkm_status run_accumulation(const pkmi_call *call, const pkmi_accumulation *step) {
  static pkmi_accumulate_launcher *const launchers[PKMI_ACCUMULATE_KERNEL_COUNT] = {
      pkmi_launch_open_planes, pkmi_launch_direct_add,   pkmi_launch_block_sums,
      pkmi_launch_exchange,    pkmi_launch_close_planes, pkmi_launch_group_sums,
      pkmi_launch_open_pairs,  pkmi_launch_add_pairs,    pkmi_launch_close_pairs};
  for (unsigned kernels = step->kernels; kernels; kernels &= kernels - 1)
    PKMI_TRY(checked(call, "launching a reduction", launchers[__builtin_ctz(kernels)](step, call->context.stream)));
  return PKM_OK;
}

/* Before the first check is queued, gives the source a word in which that can refuse its rows. */
static cudaError_t open_refusal(const pkmi_call *call, pkmi_source *source, pkmi_refusals *refusals) {
  pkmi_request_state *state = call->context.workspace;
  *refusals = (pkmi_refusals){&state->refusal, &call->findings->refusal};
  if (source->refusal) return cudaSuccess;
  source->refusal = &state->refusal;
  return cudaMemsetAsync(&state->refusal, 0, sizeof state->refusal, call->context.stream);
}

static pkm_status queue_checks(const pkmi_call *call, const pkmi_request *request, pkmi_source *source) {
  pkmi_refusals refusals;
  cudaError_t error = cudaSuccess;
  if (source->kind == PKM_BY_OFFSETS) {
    error = open_refusal(call, source, &refusals);
    if (!error) error = pkmi_launch_check_offsets(source, refusals, call->context.stream);
  }
  if (source->lines.offsets.type) {
    error = open_refusal(call, source, &refusals);
    if (!error) error = pkmi_launch_check_line_offsets(source, refusals, call->context.stream);
  }
  for (unsigned i = 0; i < request->accumulator_count && source->rows && !error; i++) {
    const pkmi_accumulator *accumulator = &request->accumulators[i];
    if (accumulator->totals_count || !pkmi_may_lack_digits(accumulator)) continue;
    pkmi_survey values = pkmi_survey_of(source, accumulator);
    error = open_refusal(call, source, &refusals);
    if (!error) error = pkmi_launch_survey(&values, NULL, accumulator->planes.window, refusals, call->context.stream);
  }
  return checked(call, "launching a check", error);
}

/* A one-shot count is cleared and decoded around its kernel. A one-shot sum's kernel does both itself. */
static pkm_status add_lines(const pkmi_call *call, const pkmi_gpu *gpu, const pkmi_source *source,
                            const pkmi_accumulator *accumulator) {
  const pkmi_planes *planes = &accumulator->planes;
  cudaStream_t stream = call->context.stream;
  pkmi_accumulation step = {.source = *source,
                            .accumulator = *accumulator,
                            .block.kind = pkmi_type_kind(accumulator->values.type),
                            .state = call->context.workspace,
                            .findings = call->findings};
  pkmi_drawing plan = pkmi_plan_drawing(source, gpu, planes->digits ? PKMI_SUM_LINES : PKMI_COUNT_LINES);
  if (planes->cells == 0) return PKM_OK;
  if (planes->digits) return checked(call, "launching a reduction", pkmi_launch_sum_lines(&step, &plan, stream));
  if (accumulator->totals_count) PKMI_TRY(set_bytes(call, planes->counts, 0, planes->cells * sizeof(pkmi_u64)));
  PKMI_TRY(checked(call, "launching a reduction", pkmi_launch_count_lines(&step, &plan, stream)));
  for (const pkmi_totals *totals = accumulator->totals; totals < accumulator->totals + accumulator->totals_count;
       totals++) {
    pkmi_sums_op op = {.task = PKMI_DECODE_SUMS,
                       .items = planes->cells,
                       .type = accumulator->values.type,
                       .op = totals->op,
                       .planes = *planes,
                       .totals = *totals,
                       .findings = call->findings};
    PKMI_TRY(checked(call, "launching a kernel", pkmi_launch_sums_op(&op, stream)));
  }
  return PKM_OK;
}

/* Each reducer draws the lines for itself. */
static pkm_status reduce_lines(const pkmi_call *call, const pkmi_gpu *gpu, const pkmi_request *request,
                               const pkmi_source *source) {
  cudaStream_t stream = call->context.stream;
  if (pkmi_may_report_categories(source))
    PKMI_TRY(checked(call, "launching a check", pkmi_launch_check_categories(source, stream)));
  for (unsigned i = 0; i < request->accumulator_count; i++)
    PKMI_TRY(add_lines(call, gpu, source, &request->accumulators[i]));
  pkmi_drawing plan = pkmi_plan_drawing(source, gpu, PKMI_SELECT_LINES);
  for (unsigned i = 0; i < request->select_count; i++) {
    pkmi_job job = {*source, request->selects[i]};
    PKMI_TRY(checked(call, "launching a reduction", pkmi_launch_select_lines(&job, &plan, stream)));
  }
  return PKM_OK;
}

/* Only the first step that reads the source reports its rows out of range. */
static pkm_status reduce(const pkmi_call *call, const pkmi_request *request) {
  pkmi_gpu gpu;
  pkmi_job job = {.source = request->source};
  pkmi_pending pending = {(1U << request->select_count) - 1, (1U << request->accumulator_count) - 1};
  PKMI_TRY(checked(call, "reading the GPU's properties", describe_gpu(&gpu)));
  PKMI_TRY(queue_checks(call, request, &job.source));
  if (job.source.kind == PKM_BY_LINE) return reduce_lines(call, &gpu, request, &job.source);
  for (; pending.accumulators; job.source.out_of_range = PKM_SKIP) {
    pkmi_accumulation step;
    pkmi_plan_accumulation(request, &gpu, call->context.workspace != NULL, &pending, &step);
    step.source = job.source;
    step.state = call->context.workspace;
    step.findings = call->findings;
    PKMI_TRY(run_accumulation(call, &step));
  }
  for (; pending.selects && job.source.rows;
       pending.selects &= pending.selects - 1, job.source.out_of_range = PKM_SKIP) {
    job.reducer = request->selects[__builtin_ctz(pending.selects)];
    PKMI_TRY(run_selection(call, &gpu, &job));
  }
  return PKM_OK;
}

/* Waits for what a kernel, whose launch gave `error`, leaves at the start of the workspace. */
static pkm_status fetch(const pkmi_call *call, cudaError_t error, void *found, size_t bytes) {
  cudaStream_t stream = call->context.stream;
  if (!error) error = cudaMemcpyAsync(found, call->context.workspace, bytes, cudaMemcpyDefault, stream);
  return checked(call, "looking at the values", error ? error : cudaStreamSynchronize(stream));
}

static pkm_status survey(const pkmi_call *call, const pkmi_survey *values, pkmi_extent *found) {
  const pkm_context *context = &call->context;
  PKMI_TRY(set_bytes(call, context->workspace, 0, sizeof *found));
  cudaError_t error =
      pkmi_launch_survey(values, context->workspace, (pkmi_window){0, 0}, (pkmi_refusals){NULL, NULL}, context->stream);
  return fetch(call, error, found, sizeof *found);
}

static pkm_status extremes(const pkmi_call *call, pkm_column column, pkmi_u64 count, pkmi_extremes *found) {
  const pkm_context *context = &call->context;
  PKMI_TRY(set_bytes(call, context->workspace, 0, sizeof *found));
  return fetch(call, pkmi_launch_extremes(column, count, context->workspace, context->stream), found, sizeof *found);
}

static pkm_status sums_op(const pkmi_call *call, const pkmi_sums_op *op) {
  return checked(call, "launching a kernel", pkmi_launch_sums_op(op, call->context.stream));
}

static pkm_status table_op(const pkmi_call *call, const pkmi_table_op *op) {
  return checked(call, "launching a kernel", pkmi_launch_table_op(op, call->context.stream));
}

static pkm_status dense(const pkmi_call *call, const pkmi_dense_job *job, const pkmi_dense_shape *shape) {
  return checked(call, "launching a dense kernel",
                 (job->n > 1 ? pkmi_launch_dense_top : pkmi_launch_dense_fold)(job, shape, call->context.workspace,
                                                                               call->context.stream));
}

static pkm_status gather(const pkmi_call *call, const pkmi_gather *rows) {
  return checked(call, "launching a kernel", pkmi_launch_gather(rows, call->context.stream));
}

static pkm_status finish(const pkmi_call *call, pkmi_findings *found) {
  cudaStream_t stream = call->context.stream;
  pkm_report *report = call->context.report;
  cudaError_t error = cudaSuccess;
  if (report) error = cudaMemcpyAsync(found, report, sizeof *found, cudaMemcpyDefault, stream);
  if (!error) error = cudaStreamSynchronize(stream);
  int has_any = found->rows.count || found->inverted_cell || found->refusal;
  if (!error && has_any) error = cudaMemsetAsync(report, 0, sizeof *report, stream);
  if (!error && has_any) error = cudaStreamSynchronize(stream);
  return checked(call, "finishing the stream's work", error);
}

const pkmi_executor pkmi_cuda = {open_device, set_bytes, reduce,   survey, sums_op,
                                 table_op,    dense,     extremes, gather, finish};
