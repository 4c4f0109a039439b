/* A failed stress trial, and its report: the command that repeats it, and an input short enough to read. */
#ifndef LIB_STRESS_FAILURE_H
#define LIB_STRESS_FAILURE_H

#include "lib/stress/fixture.h"
#include "lib/stress/options.h"
#include "lib/stress/watchdog.h"

typedef struct {
  const stress_round *round;
  uint64_t trial;
  const char *description; /* for the watchdog */
  stress_input input;
  stress_mismatch mismatch;
} stress_failure;

/* Replaces the failure's input, trial and mismatch with the smallest that it has seen fail. */
void stress_shrink(stress_failure *failure, double seconds);

/* Writes the round, the trial, and the command that repeats them. */
void stress_describe(const stress_options *options, const stress_round *round, const stress_trial *trial,
                     char text[STEP_TEXT]);

/* Shrinks the input and prints it. It prints the failure first, since a reduction that is wrong may also crash. */
void stress_report_failure(stress_failure *failure, double shrink_seconds);

#endif
