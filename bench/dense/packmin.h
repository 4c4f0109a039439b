/* Packmin as a contender: through its public calls, or in a launch shape of the sweep's choosing. */
#ifndef BENCH_DENSE_PACKMIN_H
#define BENCH_DENSE_PACKMIN_H

#include "bench/dense/bench.h"
#include "kernels/dense/job.h"

enum { MOST_SHAPES = 160 };

dense_contender with_public_calls;

/* Lists the distinct shapes to try, and returns their count. */
unsigned list_shapes(const dense_case *c, pkmi_dense_shape shapes[MOST_SHAPES]);

void run_in_shape(const dense_case *c, const pkmi_dense_shape *shape);

#endif
