/* The dense kernels' launchers. Each only queues work on the stream. */
#ifndef KERNELS_DENSE_LAUNCH_H
#define KERNELS_DENSE_LAUNCH_H

#include <cuda_runtime_api.h>

#include "kernels/dense/job.h"

#ifdef __cplusplus
extern "C" {
#endif

/* A scan, or a reduction with n = 1. */
cudaError_t pkmi_launch_dense_fold(const pkmi_dense_job *job, const pkmi_dense_shape *shape, void *workspace,
                                   cudaStream_t stream);

cudaError_t pkmi_launch_dense_top(const pkmi_dense_job *job, const pkmi_dense_shape *shape, void *workspace,
                                  cudaStream_t stream);

static inline cudaError_t pkmi_launch_dense(const pkmi_dense_job *job, const pkmi_dense_shape *shape, void *workspace,
                                            cudaStream_t stream) {
  return (job->n > 1 ? pkmi_launch_dense_top : pkmi_launch_dense_fold)(job, shape, workspace, stream);
}

#ifdef __cplusplus
}
#endif

#endif
