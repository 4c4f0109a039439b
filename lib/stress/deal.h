/* Deals an input's rows out in another order, on the device that will read them. */
#ifndef LIB_STRESS_DEAL_H
#define LIB_STRESS_DEAL_H

#include "lib/stress/draw.h"

/* Rows move in groups of `grain`: place k takes group (offset + k * stride) % groups. A partial group stays last. */
typedef struct {
  const uint32_t *cell;
  const uint32_t *value; /* in 32-bit parts */
  uint64_t first_row;
  uint32_t rows, value_parts;
  uint32_t copies;
  int copies_adjoin;
  uint32_t grain;
  uint64_t stride, offset;
  uint32_t *dealt_cell;
  uint32_t *dealt_value;
  uint64_t *dealt_row;
} stress_deal;

/* Fills place i of the rows x copies. */
PKMI_INLINE void deal_one(const stress_deal *deal, uint32_t i) {
  uint32_t from = deal->copies_adjoin ? i / deal->copies : i % deal->rows;
  uint32_t groups = deal->rows / deal->grain;
  uint32_t group = from / deal->grain;
  if (group < groups) {
    from = (uint32_t)((deal->offset + group * deal->stride) % groups) * deal->grain + from % deal->grain;
  }
  deal->dealt_cell[i] = deal->cell[from];
  deal->dealt_row[i] = deal->first_row + from;
  for (uint32_t part = 0; part < deal->value_parts; part++) {
    deal->dealt_value[i * deal->value_parts + part] = deal->value[from * deal->value_parts + part];
  }
}

#endif
