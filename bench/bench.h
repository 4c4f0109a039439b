/* One benchmark job: its inputs on the GPU, and the arrays that every contender must fill. */
#ifndef BENCH_BENCH_H
#define BENCH_BENCH_H

#include <packmin/reduce.h>

#include "bench/common.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef enum {
  UNIFORM,
  BLOBS,
  SORTED,
  IMPROVING,
  EIGHT_VALUES,
  NARROW_BAND,
  SPARSE_1,
  SPARSE_70,
  FIRST,
  LAST,
  CITIES,
  GAUSSIAN,
  INPUT_KINDS
} input_kind;

typedef struct {
  float longitude, latitude, population;
} city;

/* bench/python_peers.py mirrors this. Points lie in the unit square. */
typedef struct {
  uint64_t rows;
  uint32_t width, height, n;
  pkm_type type; /* PKM_F32 or PKM_F64 */
  int op;        /* set by make_input */
  int points;    /* contenders read x and y instead of the index */
  uint32_t *index;
  float *x, *y; /* written only for points */
  void *values;
  void *out_values;
  int64_t *out_rows;
  char *scratch;
  size_t scratch_bytes;
} bench_job;

void make_input(bench_job *job, input_kind kind, const city *cities, uint32_t city_count);

/* Whether the outputs are right, found by comparing plain numbers: it uses nothing of Packmin. */
int outputs_are_right(const bench_job *job, int ties_may_vary);

uint64_t outputs_digest(const bench_job *job);

/* Each contender queues a whole reduction, from an uncleared table to decoded outputs, or returns 0 if it cannot
 * do the job. */
typedef int contender(const bench_job *job);
contender read_inputs, with_packmin, with_packmin_lock, with_one_liner, with_look_and_min, with_lock_for_every_row,
    with_row_cas, with_cub_sort;

typedef struct {
  const char *name;
  contender *run;
  contender *prepare; /* if given, called untimed on each new input; 0 if the peer cannot do the job */
  double patience_ms; /* a part of the rows may take this long, beyond twice Packmin's time for all of them */
  int ties_may_vary;  /* it promises the right values, but any of the rows that have them */
} peer;

/* The whole benchmark, with more peers than its own. Returns an exit status. */
__attribute__((visibility("default"))) int bench_main(int argc, char **argv, const peer *more, unsigned more_count);

static inline uint64_t cells_of(const bench_job *job) { return (uint64_t)job->width * job->height; }

static inline size_t value_bytes(const bench_job *job) { return job->type == PKM_F64 ? 8 : 4; }

#ifdef __cplusplus
}
#endif

#endif
