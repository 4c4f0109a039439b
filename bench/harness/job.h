/* A benchmark job: its inputs on the GPU, and the outputs that every contender must fill. */
#ifndef BENCH_HARNESS_JOB_H
#define BENCH_HARNESS_JOB_H

#include <cuda_runtime_api.h>
#include <err.h>
#include <packmin/request.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* What gives an element its cell: a u32 index, a point in the unit square, its row of a dense matrix, an int64 index,
 * or the offsets of each cell's rows. */
typedef enum { BY_INDEX, BY_PIXEL, BY_MATRIX_ROW, BY_LONG_INDEX, BY_OFFSETS } cell_source;

/* bridge.py mirrors this. */
typedef struct {
  uint64_t rows, columns; /* of the values; a keyed job has a column for each feature */
  uint64_t slots;         /* the length of each output: n for each cell, or for a scan one for each element */
  uint32_t width, height; /* of a keyed job's cells */
  uint32_t n;             /* outputs for a cell: its winners, or its sums of features */
  uint32_t value_bytes;   /* 4 for float, 8 for double, 0 if rows are only counted */
  int op;                 /* one of Packmin's, or the sums suite's SUMMARY */
  int is_scan, is_sum;    /* a sum, here, is any job that accumulates */
  cell_source source;
  int input;       /* which of its suite's inputs */
  uint32_t *index; /* also beside the other keyed sources, for the check */
  float *x, *y;
  void *values, *out_values;
  int64_t *out_positions; /* the winners' rows, or their columns in a matrix; NULL for a sum */
  int64_t *long_index, *offsets;
  uint64_t all_rows; /* more than `rows` while a slow peer is given only a prefix */
  void *expected;    /* for a suite that works out the right outputs beforehand */
  char *scratch;
  size_t out_bytes, expected_bytes, scratch_bytes; /* the first is of out_values */
  pkm_report *report;
  const struct library *library; /* the build of Packmin to call */
} bench_job;

/* Queues a whole job, from an uncleared table to decoded outputs, and returns 1. It returns 0 if it has no way to do
 * the job, and FAILED, after saying why, if it should have been able to. */
typedef int job_function(const bench_job *job);
enum { FAILED = -1 };

/* The floor: moves the job's bytes, and computes nothing. */
job_function move_bytes;

/* Queues a read of the scratch, which leaves nothing of the job in L2, and nothing to write back. */
void evict_cache(const bench_job *job);

/* For selections and scans. Found by comparing plain numbers: it uses nothing of Packmin. */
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
