/* Host code that the keyed and the dense benchmark share. */
#ifndef BENCH_COMMON_H
#define BENCH_COMMON_H

#include <cuda_runtime_api.h>
#include <err.h>
#include <stdio.h>
#include <stdlib.h>

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

static inline void must_at(cudaError_t error, const char *file, int line) {
  if (error != cudaSuccess) errx(1, "%s:%d: %s", file, line, cudaGetErrorString(error));
}
#define MUST(call) must_at(call, __FILE__, __LINE__)

static inline void quit(const char *what, const char *why) { errx(2, "%s: %s", what, why); }

static inline int rising(const void *a, const void *b) {
  return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

/* Sorts the times. Of two in the middle, it gives the lower. */
static inline double median(double *times, size_t count) {
  qsort(times, count, sizeof *times, rising);
  return times[(count - 1) / 2];
}

#endif
