/* The CUDA back end: checks where the arrays are, and queues what the planner chooses. */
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

static cudaError_t run_plan(const pkmi_job *job, const pkmi_plan *plan, cudaStream_t stream) {
  if (plan->phase_count == 0) return pkmi_launch_direct(job, stream);
  cudaError_t error = cudaSuccess;
  for (const pkmi_sweep *phase = plan->phases; !error && phase < plan->phases + plan->phase_count; phase++) {
    if (phase->culling == PKMI_BY_SIEVE) error = pkmi_launch_sieve(&job->table, &phase->sieve, stream);
    if (!error) error = pkmi_launch_sweep(job, phase, stream);
  }
  return error;
}

static pkm_status reduce(const pkmi_call *call, pkmi_job *job) {
  pkmi_gpu gpu;
  pkmi_plan plan;
  PKMI_TRY(checked(call, "reading the GPU's properties", describe_gpu(&gpu)));
  pkmi_make_plan(job, &gpu, call->context.workspace, &plan);
  return checked(call, "launching a reduction", run_plan(job, &plan, call->context.stream));
}

static pkm_status map(const pkmi_call *call, const pkmi_map *work) {
  return checked(call, "launching a kernel", pkmi_launch_map(work, call->context.stream));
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

const pkmi_backend pkmi_cuda = {open_device, set_ones, reduce, map, finish};
