/* The order in which rounds visit cases and patterns. With C cases and P patterns, every C small rounds visit each
 * case once, and every C x P visit each pair once. Bulk rounds take turns among the cases that can afford them. */
#ifndef LIB_STRESS_SCHEDULE_H
#define LIB_STRESS_SCHEDULE_H

#include "lib/stress/options.h"

enum { MOST_CASES = 1024 };

typedef struct {
  const stress_options *options;
  uint32_t case_count, bulk_count, pattern_count;
  const stress_case *cases[MOST_CASES];
  const stress_case *bulk[2 * MOST_CASES];
  const stress_pattern *patterns[PATTERN_COUNT];
} stress_schedule;

/* Keeps the cases and patterns that the options select, less the GPU's cases if `why_no_gpu` gives a reason. Returns
 * 0, having said why, if that leaves nothing. */
int stress_make_schedule(const stress_options *options, const stress_case *cases, size_t count,
                         const char *(*why_no_gpu)(void), stress_schedule *schedule);

stress_round stress_round_at(const stress_schedule *schedule, uint64_t number);

#endif
