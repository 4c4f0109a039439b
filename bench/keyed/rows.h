/* What the keyed and sums suites share on the host: their inputs by name, and the call that reduces a job's rows. */
#ifndef BENCH_KEYED_ROWS_H
#define BENCH_KEYED_ROWS_H

#include "bench/harness/harness.h"
#include "bench/keyed/keyed.h"

/* Sets of inputs have a bit for each keyed_input. */
#define IN(input) (1U << (input))
#define EVERY_INPUT (IN(INPUT_COUNT) - 1)
#define FEW (IN(UNIFORM) | IN(BLOBS) | IN(SORTED))

extern const char *const INPUT_NAMES[INPUT_COUNT];

/* All but those whose data was not given. Exits if a file is bad. */
unsigned available_inputs(void);

void make_keyed_input(const bench_job *job);

/* The unit square, with the job's pixels. */
pkm_canvas canvas_of(const bench_job *job);

pkm_column index_of(const bench_job *job);

/* One whole call of pkm_aggregate on the job's rows. It returns as a job_function does. */
int aggregate(const bench_job *job, pkm_strategy strategy, const pkm_reduction *reductions, size_t count);

#endif
