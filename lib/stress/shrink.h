/* Looks for a smaller input that still fails, by dropping ever shorter stretches of rows. */
#ifndef LIB_STRESS_SHRINK_H
#define LIB_STRESS_SHRINK_H

#include "lib/stress/trial.h"

typedef struct {
  const stress_round *round;
  uint64_t run;
  const char *description; /* for the watchdog */
  stress_input input;
  stress_mismatch mismatch;
} stress_failure;

/* Replaces the failure's input, run and mismatch with the smallest that it has seen fail. */
void stress_shrink(stress_failure *failure, double seconds);

#endif
