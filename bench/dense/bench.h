/* One dense benchmark case: a matrix of f32 on the GPU, and the arrays that every contender must fill. */
#ifndef BENCH_DENSE_BENCH_H
#define BENCH_DENSE_BENCH_H

#include <stdint.h>

#include "bench/common.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef enum { ARGMIN, TOP_8, RUNNING_ARGMIN, RUNNING_SUM, DENSE_TASKS } dense_task;

typedef enum { RANDOM_VALUES, FALLING_VALUES, TIED_VALUES, DENSE_INPUTS } dense_input;

typedef struct {
  dense_task task;
  uint64_t rows, columns;
  float *data;
  float *out_values;
  int64_t *out_columns;
  char *scratch;
  size_t scratch_bytes;
} dense_case;

static inline unsigned kept_in_row(const dense_case *c) { return c->task == TOP_8 ? 8 : 1; }

static inline uint64_t values_out(const dense_case *c) {
  return c->rows * (c->task >= RUNNING_ARGMIN ? c->columns : kept_in_row(c));
}

static inline uint64_t columns_out(const dense_case *c) { return c->task == RUNNING_SUM ? 0 : values_out(c); }

void make_matrix(const dense_case *c, dense_input input);

/* Queues a read of the scratch, which leaves nothing of the case in the L2 cache, and nothing to write back. */
void evict_cache(const dense_case *c);

/* Found by comparing plain numbers: it uses nothing of Packmin. */
int dense_outputs_are_right(const dense_case *c);

/* Each contender queues the whole task, or returns 0 if it has no way to do it. */
typedef int dense_contender(const dense_case *c);
dense_contender move_bytes, with_cub_segmented, with_cub_for_each_row;

#ifdef __cplusplus
}
#endif

#endif
