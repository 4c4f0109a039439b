/* The text about one run and its failure. */
#ifndef TESTS_STRESS_REPORT_H
#define TESTS_STRESS_REPORT_H

#include "tests/stress/options.h"
#include "tests/stress/trial.h"
#include "tests/stress/watchdog.h"

/* Writes the round, the run, and the command that repeats them. */
void stress_describe(const stress_options *options, const stress_round *round, const stress_run *run,
                     char text[STEP_TEXT]);

void stress_print_mismatch(const stress_round *round, const stress_mismatch *mismatch);

void stress_print_input(const stress_round *round, const stress_input *input);

#endif
