/* Hides whether a test runs on the CPU or the GPU. A call that fails ends the process, through stress_fail. */
#ifndef LIB_STRESS_DEVICE_H
#define LIB_STRESS_DEVICE_H

#include <packmin/stress.h>

#include "lib/stress/permutation.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef void stress_reduce_fn(const pkm_stress_batch *batch);

/* Work may be queued, and then happens in order; `copy`, `same` and `wait` return with their results in place. */
typedef struct {
  const char *(*why_unusable)(void); /* NULL if the device can be used */
  void *(*allocate)(size_t bytes);
  void (*release)(void *data);
  void (*copy)(void *to, const void *from, size_t bytes); /* either may be host memory */
  void (*set_ones)(void *data, size_t bytes);
  int (*same)(const void *a, const void *b, size_t bytes); /* whole 64-bit words */
  void (*permute)(const stress_permutation *order);
  /* Calls `reduce` once on a GPU. On the CPU, splits the batch among batch->threads threads, which each call it. */
  void (*dispatch)(stress_reduce_fn *reduce, const pkm_stress_batch *batch, unsigned value_bytes);
  /* Oversubscribes the device with unrelated work, which competes with what follows until `wait`. */
  void (*start_load)(void);
  void (*wait)(void);
} stress_device;

/* The GPU's is not const, or nvcc would emit it for the device too, where its functions do not exist. */
extern const stress_device stress_cpu; /* NOLINT(bugprone-dynamic-static-initializers) */
extern stress_device stress_gpu;       /* NOLINT(bugprone-dynamic-static-initializers) */

#ifdef __cplusplus
}
#endif

#endif
