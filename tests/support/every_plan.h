/* Scenarios that reach every plan, in both widths and from every source. plan_test.c shows that none is missed. */
#ifndef TESTS_SUPPORT_EVERY_PLAN_H
#define TESTS_SUPPORT_EVERY_PLAN_H

#include "tests/support/inputs.h"

/* So small an L2 lets a few million rows reach the plans for large tables. */
enum { SMALL_L2_BYTES = 2 << 20 };

extern const unsigned PLANNED_SCENARIOS;

/* A scenario with its sizes and its kernels, but no columns. */
scenario planned_scenario(unsigned number);

/* Adds columns, with a mask and some rows out of range, and pretends that L2 is small and that phases have parts. */
void fill_planned(uint64_t *seed, scenario *s);

#endif
