/* Hides whether a test runs on the CPU or the GPU. A call that fails ends the process, through stress_fail. */
#ifndef LIB_STRESS_DEVICE_H
#define LIB_STRESS_DEVICE_H

#include <packmin/stress.h>

#include "lib/stress/random.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Trials vary the row order by permuting a copy of the input, on the device that will read it. Rows move in whole
 * chunks: output chunk k is input chunk (offset + k * stride) % chunks. A partial one stays last. */
typedef struct {
  const uint32_t *cell;
  const uint32_t *value; /* in 32-bit parts */
  uint64_t first_row;
  uint32_t rows, value_parts, copies;
  int adjacent_copies; /* a row's copies are neighbours, rather than a whole input apart */
  uint32_t chunk_rows;
  uint64_t stride, offset;
  uint32_t *out_cell, *out_value;
  uint64_t *out_row;
} stress_permutation;

/* Writes element i of the output, which has rows x copies elements. */
PKMI_INLINE void permute_one(const stress_permutation *order, uint32_t i) {
  uint32_t from = order->adjacent_copies ? i / order->copies : i % order->rows;
  uint32_t chunks = order->rows / order->chunk_rows;
  uint32_t chunk = from / order->chunk_rows;
  if (chunk < chunks) {
    from = (uint32_t)((order->offset + chunk * order->stride) % chunks) * order->chunk_rows + from % order->chunk_rows;
  }
  order->out_cell[i] = order->cell[from];
  order->out_row[i] = order->first_row + from;
  for (uint32_t part = 0; part < order->value_parts; part++) {
    order->out_value[i * order->value_parts + part] = order->value[from * order->value_parts + part];
  }
}

typedef void stress_reduce_fn(const pkm_stress_batch *batch);

/* Work may be queued, and then happens in order; `copy`, `same` and `wait` return with their results in place. */
typedef struct {
  void *(*allocate)(size_t bytes);
  void (*release)(void *data);
  void (*copy)(void *to, const void *from, size_t bytes); /* either may be host memory */
  void (*fill)(void *data, int byte, size_t bytes);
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

const char *stress_why_no_gpu(void); /* NULL if the GPU can be used */

#ifdef __cplusplus
}
#endif

#endif
