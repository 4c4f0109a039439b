// Everything here is on the default stream, but for the crowd.
#include "lib/stress/device.h"
#include "lib/stress/gpu.cuh"

constexpr unsigned THREADS = 256;

static unsigned blocks_for(uint64_t items) { return (unsigned)at_most(items / THREADS + 1, 4096); }

static const char *why_not() {
  int count;
  cudaError_t error = cudaGetDeviceCount(&count);
  return error == cudaSuccess ? nullptr : cudaGetErrorString(error);
}

static void *allocate(size_t bytes) {
  void *data;
  MUST(cudaMalloc(&data, bytes));
  return data;
}

static void release(void *data) { MUST(cudaFree(data)); }

static void wait_for_all() {
  MUST(cudaGetLastError());
  MUST(cudaDeviceSynchronize());
}

static void copy(void *to, const void *from, size_t bytes) {
  MUST(cudaMemcpy(to, from, bytes, cudaMemcpyDefault));
  wait_for_all();
}

static void set_ones(void *data, size_t bytes) { MUST(cudaMemsetAsync(data, 0xFF, bytes)); }

static __global__ void compare(const uint64_t *a, const uint64_t *b, uint64_t count, unsigned *equal) {
  EACH_INDEX(i, count) {
    if (a[i] != b[i]) atomicExch(equal, 0);
  }
}

// A bulk run takes less time than bringing its table to the host would.
static int same(const void *a, const void *b, size_t bytes) {
  static unsigned *const on_device = (unsigned *)allocate(sizeof(unsigned));
  uint64_t count = bytes / sizeof(uint64_t);
  unsigned equal;
  set_ones(on_device, sizeof equal);
  compare<<<blocks_for(count), THREADS>>>((const uint64_t *)a, (const uint64_t *)b, count, on_device);
  copy(&equal, on_device, sizeof equal);
  return equal != 0;
}

static __global__ void deal_rows(const stress_deal deal) {
  EACH_INDEX(i, (uint64_t)deal.rows * deal.copies) deal_one(&deal, (uint32_t)i);
}

static void deal_all(const stress_deal *deal) { deal_rows<<<blocks_for(deal->rows), THREADS>>>(*deal); }

static void spread(stress_reduce_fn *reduce, const pkm_stress_batch *batch, unsigned) { reduce(batch); }

// Blocks leave at uneven times, up to 128 microseconds, so that the reduction's blocks start a few at a time.
static __global__ void loiter() {
  if (threadIdx.x == 0) __nanosleep((unsigned)(mix(blockIdx.x, (uint64_t)clock64()) % (128 << 10)));
  __syncthreads();
}

static void crowd() {
  static cudaStream_t aside;
  if (!aside) MUST(cudaStreamCreateWithFlags(&aside, cudaStreamNonBlocking));
  loiter<<<2048, THREADS, 0, aside>>>();
}

stress_device stress_gpu = {why_not, allocate, release, copy, set_ones, same, deal_all, spread, crowd, wait_for_all};
