/* The dense suite's GPU code: its inputs and its peers. */
#ifndef BENCH_DENSE_DENSE_H
#define BENCH_DENSE_DENSE_H

#include "bench/harness/job.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef enum { RANDOM_VALUES, FALLING_VALUES, TIED_VALUES } dense_input;

void make_matrix(const bench_job *job);

job_function with_cub_segmented, with_cub_for_each_row;

#ifdef __cplusplus
}
#endif

#endif
