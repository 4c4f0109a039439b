/* Dense calls on the CUDA back end of a library built with no CUDA Toolkit, which refuses to open. */
#include "lib/src/dense.h"

pkm_status pkmi_dense_on_cuda(const pkmi_call *call, const pkmi_dense_job *job, const pkmi_dense_shape *shape) {
  (void)job;
  (void)shape;
  return pkmi_cuda.open(call);
}
