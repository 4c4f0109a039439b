/* The stress tester's settings, as its command line gives them. */
#ifndef LIB_STRESS_OPTIONS_H
#define LIB_STRESS_OPTIONS_H

#include "lib/stress/round.h"

typedef struct {
  const char *program;
  uint64_t seed;
  double seconds;          /* the first of these three limits ends the test; 0 is none */
  uint64_t rounds, offers; /* contended offers */
  const stress_size *size;
  const char *only, *pattern; /* globs */
  int replays;
  uint64_t replay_round, replay_trial;
  double hang_seconds, shrink_seconds;
  int lists, helps;
} stress_options;

/* Returns 0, having said why, if a flag is wrong. */
int stress_parse_options(int argc, char **argv, stress_options *options);

void stress_print_help(const char *program);

#endif
