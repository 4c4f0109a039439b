/* The keyed suite's GPU code: its inputs and its peers. */
#ifndef BENCH_KEYED_KEYED_H
#define BENCH_KEYED_KEYED_H

#include "bench/harness/job.h"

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
  GAUSSIAN
} keyed_input;

typedef struct {
  float longitude, latitude, population;
} city;

typedef struct {
  city *items; /* on the GPU */
  uint32_t count;
} city_list;

void make_rows(bench_job job, city_list cities);

job_function with_one_liner, with_look_and_min, with_lock_for_every_row, with_row_cas, with_cub_sort;

#ifdef __cplusplus
}
#endif

#endif
