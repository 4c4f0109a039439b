/* A benchmark job: its inputs on the GPU, and the outputs that every contender must fill. */
#ifndef BENCH_HARNESS_JOB_H
#define BENCH_HARNESS_JOB_H

#include <cuda_runtime_api.h>
#include <err.h>
#include <packmin.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* What gives an element its cell: an index, a point in the unit square, or its row of a dense matrix. */
typedef enum { BY_INDEX, BY_PIXEL, BY_MATRIX_ROW } cell_source;

/* bridge.py mirrors this. */
typedef struct {
  uint64_t rows, columns; /* of the values; keyed jobs have one column */
  uint64_t slots;         /* the length of each output: n for each cell, or for a scan one for each element */
  uint32_t width, height; /* of a keyed job's cells */
  uint32_t n;
  uint32_t value_bytes; /* 4 for float, 8 for double */
  int op;               /* PKM_MIN, PKM_MAX, PKM_FIRST or PKM_LAST; a sum has none */
  int is_scan, is_sum;
  cell_source source;
  int input;       /* which of its suite's inputs */
  uint32_t *index; /* also beside x and y, for the check */
  float *x, *y;
  void *values, *out_values;
  int64_t *out_positions; /* the winners' rows, or their columns in a matrix; NULL for a sum */
  char *scratch;
  size_t scratch_bytes;
  const struct library *library; /* the build of Packmin to call */
} bench_job;

/* Queues a whole job, from an uncleared table to decoded outputs, or returns 0 if it has no way to do it. */
typedef int job_function(const bench_job *job);

/* The floor: moves the job's bytes, and computes nothing. */
job_function move_bytes;

/* Queues a read of the scratch, which leaves nothing of the job in L2, and nothing to write back. */
void evict_cache(const bench_job *job);

/* Found by comparing plain numbers: it uses nothing of Packmin. */
int outputs_are_right(const bench_job *job, int ties_may_vary);

uint64_t outputs_digest(const bench_job *job);

static inline uint64_t cells_of(const bench_job *job) { return job->slots / job->n; }

static inline void must_at(cudaError_t error, const char *file, int line) {
  if (error != cudaSuccess) errx(1, "%s:%d: %s", file, line, cudaGetErrorString(error));
}
#define MUST(call) must_at(call, __FILE__, __LINE__)

#ifdef __cplusplus
}
#endif

#endif
