/* Adds one row, or merges one cell, through the public functions of <packmin.h>, with random delays, on either device.
 */
#ifndef LIB_STRESS_ADDS_H
#define LIB_STRESS_ADDS_H

#include "lib/stress/delays.h"
/* After delays.h, so that <packmin.h> calls the delayed atomics. */
#include "lib/stress/case.h"

PKMI_INLINE void add_row(pkm_type type, void *table, const pkm_stress_batch *batch, uint64_t i) {
  if (type == PKM_F32) {
    pkm_add_f32((pkm_sum_f32 *)table + batch->cell[i], ((const float *)batch->value)[i]);
  } else {
    pkm_add_f64((pkm_sum_f64 *)table + batch->cell[i], ((const double *)batch->value)[i]);
  }
}

PKMI_INLINE void merge_cell(pkm_type type, void *table, const void *other, uint64_t cell) {
  if (type == PKM_F32) {
    pkm_merge_sum_f32((pkm_sum_f32 *)table + cell, (const pkm_sum_f32 *)other + cell);
  } else {
    pkm_merge_sum_f64((pkm_sum_f64 *)table + cell, (const pkm_sum_f64 *)other + cell);
  }
}

#endif
