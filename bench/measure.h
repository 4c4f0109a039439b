/* Times a contender, and checks every result that it times. */
#ifndef BENCH_MEASURE_H
#define BENCH_MEASURE_H

#include "bench/bench.h"

typedef struct {
  double ms;     /* the median; 0 if the contender cannot do the job */
  uint64_t rows; /* fewer than the job's if the contender was too slow to be given them all */
  int wrong;
} timing;

timing time_floor(const bench_job *job);

/* `digest` is that of the right result, or 0 until one has been checked. */
timing time_contender(const peer *who, const bench_job *job, uint64_t *digest);

/* For a contender that may take minutes on a crowded cell: it gets longer and longer prefixes of the rows, and
 * stops once one takes `enough_ms`. */
timing time_cautiously(const peer *who, const bench_job *job, uint64_t *digest, double enough_ms);

#endif
