/* The keyed suite's GPU code: its inputs, which the sums suite shares, and its peers. */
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
  GAUSSIAN,
  SLOPE,
  TERRAIN,
  TERRAIN_SCAN,
  POWER_LAW,
  LOG_NORMAL,
  ALL_EXPONENTS,
  INPUT_COUNT
} keyed_input;

typedef struct {
  float longitude, latitude, population;
} city;

/* Its arrays are on the GPU. */
typedef struct {
  const city *cities;
  const float *heights; /* in metres, row by row */
  uint32_t city_count, terrain_rows, terrain_columns;
} real_data;

void make_rows(bench_job job, real_data data);

job_function with_one_liner, with_look_and_min, with_look_and_warp_min, with_lock_for_every_row, with_row_cas,
    with_cub_sort;

#ifdef __cplusplus
}
#endif

#endif
