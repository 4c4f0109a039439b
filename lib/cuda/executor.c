/* Runs a call on a GPU: checks where its arrays are, and queues the kernels of its plan. */
#include "kernels/common/launch.h"
#include "lib/core/call.h"
#include "lib/plan/plan.h"

static pkm_status checked(const pkmi_call *call, const char *doing, cudaError_t error) {
  if (error == cudaSuccess) return PKM_OK;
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
    return PKMI_FAIL(call, PKM_NO_CUDA, "context.device is PKM_CUDA, but no GPU can be used: %s",
                     cudaGetErrorString(error));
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

static pkm_status set_ones(const pkmi_call *call, void *data, size_t bytes) {
  return checked(call, "clearing", cudaMemsetAsync(data, 0xFF, bytes, call->context.stream));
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
    pkmi_launch_direct_select,  pkmi_launch_direct_count, pkmi_launch_sample,    pkmi_launch_cull_bounds,
    pkmi_launch_sweep,          pkmi_launch_sweep,        pkmi_launch_partition, pkmi_launch_reduce_buckets,
    pkmi_launch_reduce_buckets, pkmi_launch_group_rows,   pkmi_launch_features,  pkmi_launch_one_block};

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

static pkm_status reduce(const pkmi_call *call, const pkmi_job *job) {
  pkmi_gpu gpu;
  pkmi_gpu_plan plan;
  PKMI_TRY(checked(call, "reading the GPU's properties", describe_gpu(&gpu)));
  pkmi_plan_for_gpu(job, &gpu, &plan);
  for (unsigned i = 0; i < plan.phase_count; i++) PKMI_TRY(run_phase(call, job, &plan.phases[i]));
  return PKM_OK;
}

static pkm_status table_op(const pkmi_call *call, const pkmi_table_op *op) {
  return checked(call, "launching a kernel", pkmi_launch_table_op(op, call->context.stream));
}

static pkm_status dense(const pkmi_call *call, const pkmi_dense_job *job, const pkmi_dense_shape *shape) {
  return checked(call, "launching a dense kernel",
                 (job->n > 1 ? pkmi_launch_dense_top : pkmi_launch_dense_fold)(job, shape, call->context.workspace,
                                                                               call->context.stream));
}

static pkm_status finish(const pkmi_call *call, pkmi_report *found) {
  cudaStream_t stream = call->context.stream;
  pkm_report *report = call->context.report;
  cudaError_t error = cudaSuccess;
  if (report) error = cudaMemcpyAsync(found, report, sizeof *found, cudaMemcpyDefault, stream);
  if (!error) error = cudaStreamSynchronize(stream);
  if (!error && found->count) error = cudaMemsetAsync(report, 0, sizeof *report, stream);
  if (!error && found->count) error = cudaStreamSynchronize(stream);
  return checked(call, "finishing the stream's work", error);
}

const pkmi_executor pkmi_cuda = {open_device, set_ones, reduce, table_op, dense, finish};
