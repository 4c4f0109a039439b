// Launch plumbing that every kernel shares.
#ifndef KERNELS_GRID_CUH
#define KERNELS_GRID_CUH

#include "kernels/launch.h"

constexpr unsigned ALL_LANES = 0xFFFFFFFFU;
constexpr unsigned ITEM_THREADS = 256;

// The grid for a kernel that strides over its items.
static inline unsigned item_blocks(pkmi_u64 items) {
  const pkmi_u64 most = 1U << 20;
  pkmi_u64 blocks = (items + ITEM_THREADS - 1) / ITEM_THREADS;
  return (unsigned)(blocks < most ? blocks : most);
}

static __device__ __forceinline__ pkmi_u64 first_item() { return (pkmi_u64)blockIdx.x * blockDim.x + threadIdx.x; }

static __device__ __forceinline__ pkmi_u64 item_stride() { return (pkmi_u64)gridDim.x * blockDim.x; }

// Unlike <<<>>> and cudaGetLastError, this reports the launch's own error, and leaves the caller's last one alone.
template <class... Args>
static cudaError_t launch(void (*kernel)(Args...), unsigned blocks, unsigned threads, size_t shared_bytes,
                          cudaStream_t stream, Args... args) {
  void *pointers[] = {&args...};
  return cudaLaunchKernel((const void *)kernel, blocks, threads, pointers, shared_bytes, stream);
}

#endif
