/* Looks for a smaller input on which a reduction still fails, so that the report is short enough to read. */
#ifndef LIB_STRESS_SHRINK_H
#define LIB_STRESS_SHRINK_H

#include "lib/stress/fixture.h"

typedef struct {
  const stress_round *round;
  uint64_t trial;
  const char *description; /* for the watchdog */
  stress_input input;
  stress_mismatch mismatch;
} stress_failure;

/* Replaces the failure's input, trial and mismatch with the smallest that it has seen fail. */
void stress_shrink(stress_failure *failure, double seconds);

#endif
