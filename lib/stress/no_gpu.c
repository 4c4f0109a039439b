/* Stands in for the GPU in a build without CUDA. It reports itself unavailable, so no case is scheduled on it. */
#include "lib/stress/device.h"

static const char *why_unusable(void) { return "built without CUDA"; }

stress_device stress_gpu = {.why_unusable = why_unusable};
