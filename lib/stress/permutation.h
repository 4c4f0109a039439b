/* Copies an input's rows into another order, on the device that will read them, so that trials vary the row order. */
#ifndef LIB_STRESS_PERMUTATION_H
#define LIB_STRESS_PERMUTATION_H

#include "lib/stress/random.h"

/* Rows move in whole chunks: output chunk k is input chunk (offset + k * stride) % chunks. A partial one stays last. */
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

#endif
