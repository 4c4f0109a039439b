/* The GPU of a build with no CUDA Toolkit: no case is ever scheduled on it. */
#include "lib/stress/device.h"

static const char *why_not(void) { return "built without CUDA"; }

stress_device stress_gpu = {.why_not = why_not};
