/* All that differs between the CPU and the GPU. A call that fails ends the process, through stress_fail. */
#ifndef LIB_STRESS_DEVICE_H
#define LIB_STRESS_DEVICE_H

#include <packmin/stress.h>

#include "lib/stress/deal.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef void stress_reduce_fn(const pkm_stress_batch *batch);

/* Work may be queued, and then happens in order; `copy`, `same` and `wait` return with their results in place. */
typedef struct {
  const char *(*why_not)(void); /* NULL if the device can be used */
  void *(*allocate)(size_t bytes);
  void (*release)(void *data);
  void (*copy)(void *to, const void *from, size_t bytes); /* either may be host memory */
  void (*set_ones)(void *data, size_t bytes);
  int (*same)(const void *a, const void *b, size_t bytes); /* whole 64-bit words */
  void (*deal)(const stress_deal *deal);
  /* Has batch->threads threads reduce a batch: the CPU splits it among that many calls. */
  void (*spread)(stress_reduce_fn *reduce, const pkm_stress_batch *batch, unsigned value_bytes);
  /* Starts unrelated work, more than the device can hold, which competes with what follows until `wait`. */
  void (*crowd)(void);
  void (*wait)(void);
} stress_device;

/* The GPU's is not const, or nvcc would emit it for the device too, where its functions do not exist. */
extern const stress_device stress_cpu; /* NOLINT(bugprone-dynamic-static-initializers) */
extern stress_device stress_gpu;       /* NOLINT(bugprone-dynamic-static-initializers) */

#ifdef __cplusplus
}
#endif

#endif
