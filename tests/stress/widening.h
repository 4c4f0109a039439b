/* With WIDEN_RACES the known bugs may be delayed inside their race windows; without it nothing helps the tester. */
#ifndef TESTS_STRESS_WIDENING_H
#define TESTS_STRESS_WIDENING_H

#ifdef WIDEN_RACES
#include "lib/stress/delays.h"
#else
#define start_delays(seed) (void)(seed)
#define delay() (void)0
#endif

#include "lib/stress/random.h"

#endif
