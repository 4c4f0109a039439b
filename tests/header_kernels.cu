#include "tests/header_forms.h"

static __global__ void in_global_memory(header_job job, char *words, size_t bytes) {
  size_t i = (size_t)blockIdx.x * blockDim.x + threadIdx.x;
  if (i < job.rows) offer_row(&job, words, (pkm_lock *)(words + bytes), i);
}

static __global__ void in_shared_memory(header_job job, char *words, size_t bytes) {
  extern __shared__ pkm_wide table[];
  char *own = (char *)table;
  for (size_t i = threadIdx.x; i < bytes + job.cells * sizeof(pkm_lock); i += blockDim.x) own[i] = words[i];
  __syncthreads();
  for (size_t i = threadIdx.x; i < job.rows; i += blockDim.x) offer_row(&job, own, (pkm_lock *)(own + bytes), i);
  __syncthreads();
  for (size_t i = threadIdx.x; i < bytes; i += blockDim.x) words[i] = own[i];
}

// 200 threads leave a partial warp in every block.
int launch_header_job(const header_job *job, void *words, size_t bytes, int in_shared) {
  if (in_shared) {
    in_shared_memory<<<1, 200, bytes + job->cells * sizeof(pkm_lock)>>>(*job, (char *)words, bytes);
  } else {
    in_global_memory<<<(unsigned)(job->rows / 200 + 1), 200>>>(*job, (char *)words, bytes);
  }
  return cudaGetLastError();
}
