/* Describes a stress trial and its failure to the user. */
#ifndef LIB_STRESS_REPORT_H
#define LIB_STRESS_REPORT_H

#include "lib/stress/fixture.h"
#include "lib/stress/options.h"
#include "lib/stress/watchdog.h"

/* Writes the round, the trial, and the command that repeats them. */
void stress_describe(const stress_options *options, const stress_round *round, const stress_trial *trial,
                     char text[STEP_TEXT]);

void stress_print_mismatch(const stress_round *round, const stress_mismatch *mismatch);

void stress_print_input(const stress_round *round, const stress_input *input);

#endif
