/* The benchmark's flags. */
#ifndef BENCH_HARNESS_OPTIONS_H
#define BENCH_HARNESS_OPTIONS_H

#include <regex.h>
#include <stdio.h>

#include "bench/harness/harness.h"

enum { MOST_BUILDS = 8 };

typedef struct {
  regex_t suites, only, contenders;
  int every_case, no_peers;
  double patience_ms;
  unsigned hang_seconds;
  data_paths data;
  FILE *json;
  const library *builds[MOST_BUILDS], *baseline;
  const char *build_paths[MOST_BUILDS];
  size_t build_count;
} bench_options;

/* Exits if a flag is bad. */
void read_options(int argc, char **argv, bench_options *options);

static inline int matches(const regex_t *pattern, const char *name) { return regexec(pattern, name, 0, NULL, 0) == 0; }

#endif
