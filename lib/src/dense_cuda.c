/* Dense calls on the CUDA back end. */
#include "kernels/dense/launch.h"
#include "lib/src/dense.h"

pkm_status pkmi_dense_on_cuda(const pkmi_call *call, const pkmi_dense_job *job, const pkmi_dense_shape *shape) {
  cudaError_t error = pkmi_launch_dense(job, shape, call->context.workspace, call->context.stream);
  if (error == cudaSuccess) return PKM_OK;
  return PKMI_FAIL(call, PKM_CUDA_FAILED, "CUDA failed while launching a dense kernel: %s", cudaGetErrorString(error));
}
