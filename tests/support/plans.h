/* Shows which kernels a GPU call ran. The linker sends the executor's call of the planner through here. */
#ifndef TESTS_SUPPORT_PLANS_H
#define TESTS_SUPPORT_PLANS_H

#include "lib/core/phase.h"

/* What the planner is told of L2, so that every GPU gets the plans that a test names. At first it is an H100's. */
extern int pretended_l2_bytes;

/* Real phases run in several parts only on huge batches. Unless this is 0, all that can are cut into this many. */
extern unsigned pretended_parts;

/* The kernels of the last GPU call, without those that its sample shut out. The call must have ended. */
unsigned kernels_run(const void *workspace);

#endif
