// The stress tester's device interface on a GPU. All work but the background load is on the default stream.
#include "lib/stress/device.h"
#include "lib/stress/gpu.cuh"

constexpr unsigned THREADS = 256;

static unsigned blocks_for(uint64_t items) { return (unsigned)at_most(items / THREADS + 1, 4096); }

const char *stress_why_no_gpu() {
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

static void fill(void *data, int byte, size_t bytes) { MUST(cudaMemsetAsync(data, byte, bytes)); }

static __global__ void compare(const uint64_t *a, const uint64_t *b, uint64_t count, unsigned *equal) {
  EACH_INDEX(i, count) {
    if (a[i] != b[i]) atomicExch(equal, 0);
  }
}

// Compares on the device, since copying a table to the host would take longer than a bulk trial does.
static int same(const void *a, const void *b, size_t bytes) {
  static unsigned *const on_device = (unsigned *)allocate(sizeof(unsigned));
  uint64_t count = bytes / sizeof(uint64_t);
  unsigned equal;
  fill(on_device, 0xFF, sizeof equal);
  compare<<<blocks_for(count), THREADS>>>((const uint64_t *)a, (const uint64_t *)b, count, on_device);
  copy(&equal, on_device, sizeof equal);
  return equal != 0;
}

static __global__ void permute_rows(const stress_permutation order) {
  EACH_INDEX(i, (uint64_t)order.rows * order.copies) permute_one(&order, (uint32_t)i);
}

static void permute(const stress_permutation *order) { permute_rows<<<blocks_for(order->rows), THREADS>>>(*order); }

static void dispatch(stress_reduce_fn *reduce, const pkm_stress_batch *batch, unsigned) { reduce(batch); }

// Blocks exit at random times, up to 128 microseconds, so that the reduction's blocks start a few at a time.
static __global__ void occupy_device() {
  if (threadIdx.x == 0) __nanosleep((unsigned)(mix(blockIdx.x, (uint64_t)clock64()) % (128 << 10)));
  __syncthreads();
}

static void start_load() {
  static cudaStream_t side_stream;
  if (!side_stream) MUST(cudaStreamCreateWithFlags(&side_stream, cudaStreamNonBlocking));
  occupy_device<<<2048, THREADS, 0, side_stream>>>();
}

stress_device stress_gpu = {allocate, release, copy, fill, same, permute, dispatch, start_load, wait_for_all};
