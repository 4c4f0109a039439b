#include "tests/support/memory.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#ifdef WITH_CUDA
#include <cuda_runtime_api.h>
#define ON_THE_GPU(call) must((call) == cudaSuccess, cudaGetErrorString(cudaPeekAtLastError()))
#else
#define ON_THE_GPU(call) must(0, why_no_gpu())
#endif

static struct {
  void *data;
  backend on;
} held[4096];
static size_t held_count;

static void must(int succeeded, const char *otherwise) {
  if (succeeded) return;
  (void)fprintf(stderr, "test memory: %s\n", otherwise);
  abort();
}

const char *why_no_gpu(void) {
#ifdef WITH_CUDA
  int count;
  cudaError_t error = cudaGetDeviceCount(&count);
  return error == cudaSuccess ? NULL : cudaGetErrorString(error);
#else
  return "built without CUDA";
#endif
}

void *allocate(backend on, size_t bytes) {
  void *data = NULL;
  if (on == ON_GPU) {
    ON_THE_GPU(cudaMalloc(&data, bytes ? bytes : 1));
  } else {
    data = malloc(bytes ? bytes : 1);
  }
  must(data && held_count < COUNT_OF(held), "cannot allocate");
  held[held_count].data = data;
  held[held_count++].on = on;
  return data;
}

void *filled(backend on, int byte, size_t bytes) {
  void *data = allocate(on, bytes);
  if (on == ON_CPU) return memset(data, byte, bytes);
  ON_THE_GPU(cudaMemset(data, byte, bytes));
  ON_THE_GPU(cudaDeviceSynchronize());
  return data;
}

void copy(backend on, void *to, const void *from, size_t bytes) {
  if (on == ON_CPU) {
    memcpy(to, from, bytes);
    return;
  }
  ON_THE_GPU(cudaDeviceSynchronize());
  ON_THE_GPU(cudaMemcpy(to, from, bytes, cudaMemcpyDefault));
  ON_THE_GPU(cudaDeviceSynchronize());
}

void *upload(backend on, const void *host, size_t bytes) {
  if (!host) return NULL;
  void *data = allocate(on, bytes);
  copy(on, data, host, bytes);
  return data;
}

void *download(backend on, const void *data, size_t bytes) {
  void *host = allocate(ON_CPU, bytes);
  copy(on, host, data, bytes);
  return host;
}

size_t memory_mark(void) { return held_count; }

void release_to(size_t mark) {
  for (; held_count > mark; held_count--) {
    if (held[held_count - 1].on == ON_GPU) {
      ON_THE_GPU(cudaFree(held[held_count - 1].data));
    } else {
      free(held[held_count - 1].data);
    }
  }
}
