/* Times contenders on the GPU's clock, and checks every result that it times. */
#ifndef BENCH_HARNESS_TIMING_H
#define BENCH_HARNESS_TIMING_H

#include "bench/harness/harness.h"

typedef struct {
  double ms;     /* the median; 0 if the contender cannot do the job, or FAILED */
  uint64_t rows; /* fewer than the job's if the contender was too slow to be given them all */
  int wrong;
} timing;

/* What a case's contenders share. */
typedef struct {
  bench_job job;
  const suite *suite;
  uint64_t digest; /* of the right winners, or 0 until some have passed the full check */
} contest;

timing time_contender(contest *shared, const contender *who);

/* For a peer that may take minutes on a crowded cell: it gets longer and longer prefixes of the rows, and is stopped
 * once one takes `enough_ms`. */
timing time_on_prefixes(contest *shared, const contender *who, double enough_ms);

/* A ratio above this is a slowdown. */
#define SLOWDOWN_LIMIT 1.03

typedef struct {
  double ms, baseline_ms; /* medians. If either build cannot do the job, ms is as in a timing */
  double ratio;           /* the median, over pairs of neighbouring calls, of the job's library over the baseline */
  int wrong;
} comparison;

/* Times a contender with the job's library and with `baseline` in turn, so that drift slows both alike. */
comparison compare_builds(contest *shared, const contender *who, const library *baseline);

#endif
