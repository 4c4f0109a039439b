/* The CUDA back end: checks where the arrays are, and queues what the planner chooses. */
#include "kernels/dense/launch.h"
#include "kernels/launch.h"
#include "lib/src/call.h"
#include "lib/src/plan.h"

static pkm_status checked(const pkmi_call *call, const char *doing, cudaError_t error) {
  if (error == cudaSuccess) return PKM_OK;
  return PKMI_FAIL(call, PKM_CUDA_FAILED, "CUDA failed while %s: %s", doing, cudaGetErrorString(error));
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
    struct cudaPointerAttributes place;
    PKMI_TRY(checked(call, "locating an array", cudaPointerGetAttributes(&place, call->arrays[i].data)));
    if (place.type == cudaMemoryTypeManaged) continue;
    if (place.type != cudaMemoryTypeDevice) {
      return PKMI_REFUSE(call, "%s is host memory, but context.device is PKM_CUDA", name);
    }
    if (place.device != device) {
      return PKMI_REFUSE(call, "%s is on GPU %d, but the current one is GPU %d", name, place.device, device);
    }
  }
  return PKM_OK;
}

static pkm_status set_ones(const pkmi_call *call, void *data, size_t bytes) {
  return checked(call, "clearing", cudaMemsetAsync(data, 0xFF, bytes, call->context.stream));
}

static cudaError_t describe_gpu(pkmi_gpu *gpu) {
  int device;
  cudaError_t error = cudaGetDevice(&device);
  if (!error) error = cudaDeviceGetAttribute(&gpu->multiprocessors, cudaDevAttrMultiProcessorCount, device);
  if (!error) error = cudaDeviceGetAttribute(&gpu->shared_bytes, cudaDevAttrMaxSharedMemoryPerBlockOptin, device);
  if (!error) error = cudaDeviceGetAttribute(&gpu->l2_bytes, cudaDevAttrL2CacheSize, device);
  return error;
}

static cudaError_t run_phase(const pkmi_job *job, const pkmi_sweep *phase, cudaStream_t stream) {
  cudaError_t error = phase->sieve.groups ? pkmi_launch_sieve(&job->table, phase, stream) : cudaSuccess;
  if (phase->sink != PKMI_TO_BUCKETS) return error ? error : pkmi_launch_sweep(job, phase, stream);
  if (!error) error = pkmi_launch_deal(job, phase, stream);
  return error ? error : pkmi_launch_collect(job, phase, stream);
}

static cudaError_t run_sweep(const pkmi_job *job, const pkmi_gpu *gpu, void *scratch, cudaStream_t stream) {
  pkmi_plan plans[2];
  unsigned count = pkmi_plan_sweep(job, gpu, scratch, plans);
  cudaError_t error = count > 1 ? pkmi_launch_sample(job, &plans[0].phase.gate, stream) : cudaSuccess;
  for (pkmi_plan *plan = plans; plan < plans + count; plan++) {
    while (!error && pkmi_next_phase(plan)) error = run_phase(job, &plan->phase, stream);
  }
  return error;
}

static cudaError_t run_features(const pkmi_job *job, const pkmi_gpu *gpu, void *scratch, cudaStream_t stream) {
  cudaError_t error = cudaSuccess;
  for (uint64_t first = 0; !error && first < job->batch.rows;) {
    pkmi_grouping grouping = pkmi_plan_features(job, gpu, scratch, first);
    if (grouping.list) error = pkmi_launch_grouping(job, &grouping, stream);
    if (!error) error = pkmi_launch_features(job, &grouping, stream);
    first += grouping.rows;
  }
  return error;
}

static pkm_status reduce(const pkmi_call *call, pkmi_job *job) {
  const char *doing = "launching a reduction";
  cudaStream_t stream = call->context.stream;
  pkmi_route route = pkmi_route_of(job);
  if (route == PKMI_DIRECT) return checked(call, doing, pkmi_launch_direct(job, stream));
  pkmi_gpu gpu;
  PKMI_TRY(checked(call, "reading the GPU's properties", describe_gpu(&gpu)));
  return checked(call, doing,
                 (route == PKMI_SWEEP ? run_sweep : run_features)(job, &gpu, call->context.workspace, stream));
}

static pkm_status map(const pkmi_call *call, const pkmi_map *work) {
  return checked(call, "launching a kernel", pkmi_launch_map(work, call->context.stream));
}

static pkm_status dense(const pkmi_call *call, const pkmi_dense_job *job, const pkmi_dense_shape *shape) {
  return checked(call, "launching a dense kernel",
                 pkmi_launch_dense(job, shape, call->context.workspace, call->context.stream));
}

static pkm_status finish(const pkmi_call *call) {
  cudaStream_t stream = call->context.stream;
  pkm_report *report = call->context.report;
  pkmi_strays strays = {0, 0};
  cudaError_t error = cudaSuccess;
  if (report) error = cudaMemcpyAsync(&strays, report, sizeof strays, cudaMemcpyDefault, stream);
  if (!error) error = cudaStreamSynchronize(stream);
  if (!error && strays.count) error = cudaMemsetAsync(report, 0, sizeof *report, stream);
  if (!error && strays.count) error = cudaStreamSynchronize(stream);
  PKMI_TRY(checked(call, "finishing the stream's work", error));
  return pkmi_report(call, strays);
}

const pkmi_backend pkmi_cuda = {open_device, set_ones, reduce, map, dense, finish};
