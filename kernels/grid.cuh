// Launch and warp plumbing that every kernel shares.
#ifndef KERNELS_GRID_CUH
#define KERNELS_GRID_CUH

#include <packmin/detail/sizes.h>

#include "kernels/launch.h"

constexpr unsigned ALL_LANES = 0xFFFFFFFFU;
constexpr unsigned ITEM_THREADS = 256;

// The grid for a kernel that strides over its items.
static inline unsigned item_blocks(pkmi_u64 items) {
  const pkmi_u64 most = 1U << 20;
  return (unsigned)pkmi_smaller(pkmi_divide_up(items, ITEM_THREADS), most);
}

static __device__ __forceinline__ pkmi_u64 first_item() { return (pkmi_u64)blockIdx.x * blockDim.x + threadIdx.x; }

static __device__ __forceinline__ pkmi_u64 item_stride() { return (pkmi_u64)gridDim.x * blockDim.x; }

static __device__ __forceinline__ unsigned lane() { return threadIdx.x % PKMI_LANES; }

// The shuffle tells the compiler that the whole warp shares this, which moves loops on it to uniform registers.
static __device__ __forceinline__ unsigned warp_in_block() {
  return __shfl_sync(ALL_LANES, threadIdx.x / PKMI_LANES, 0);
}

static __device__ __forceinline__ pkmi_u32 warp_min(pkmi_u32 value) {
#if __CUDA_ARCH__ >= 800
  return __reduce_min_sync(ALL_LANES, value);
#else
  for (int apart = 1; apart < PKMI_LANES; apart *= 2) value = min(value, __shfl_xor_sync(ALL_LANES, value, apart));
  return value;
#endif
}

// The sum over this lane and those below it.
static __device__ __forceinline__ pkmi_u32 warp_running_sum(pkmi_u32 value) {
#pragma unroll
  for (unsigned apart = 1; apart < PKMI_LANES; apart *= 2) {
    pkmi_u32 below = __shfl_up_sync(ALL_LANES, value, apart);
    if (lane() >= apart) value += below;
  }
  return value;
}

static __device__ __forceinline__ pkmi_u32 warp_sum(pkmi_u32 value) {
#if __CUDA_ARCH__ >= 800
  return __reduce_add_sync(ALL_LANES, value);
#else
  for (int apart = 1; apart < PKMI_LANES; apart *= 2) value += __shfl_xor_sync(ALL_LANES, value, apart);
  return value;
#endif
}

template <int MODE>
static __device__ __forceinline__ pkm_wide from_lane(pkm_wide word, int apart) {
  pkm_wide other = pkmi_lift(__shfl_xor_sync(ALL_LANES, word.hi, apart));
  if (MODE & PKMI_WIDE) other.lo = __shfl_xor_sync(ALL_LANES, word.lo, apart);
  return other;
}

static __device__ __forceinline__ bool is_shut(const pkmi_gate &gate) {
  return gate.sample && (gate.sample->repeats >= gate.crowded_from) != (gate.opens_if_crowded != 0);
}

// Unlike <<<>>> and cudaGetLastError, this reports the launch's own error, and leaves the caller's last one alone.
template <class... Args>
static cudaError_t launch(void (*kernel)(Args...), unsigned blocks, unsigned threads, size_t shared_bytes,
                          cudaStream_t stream, Args... args) {
  void *pointers[] = {(void *)&args...};
  return cudaLaunchKernel((const void *)kernel, blocks, threads, pointers, shared_bytes, stream);
}

// For a kernel of PKMI_SWEEP_THREADS that may take all of a multiprocessor's shared memory. The limit belongs to the
// kernel, not to the launch: every call sets the same one, so that threads cannot race.
template <class... Args>
static cudaError_t launch_large(void (*kernel)(Args...), unsigned blocks, size_t shared_bytes, unsigned shared_limit,
                                cudaStream_t stream, Args... args) {
  cudaError_t error = cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, (int)shared_limit);
  return error ? error : launch(kernel, blocks, PKMI_SWEEP_THREADS, shared_bytes, stream, args...);
}

#endif
