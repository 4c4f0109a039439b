/* Five selections that look right and are not, which the stress tester must catch on the CPU and the GPU. */
#ifndef TESTS_STRESS_WRONG_REDUCTIONS_H
#define TESTS_STRESS_WRONG_REDUCTIONS_H

#include "tests/stress/wrong_sums.h"

PKMI_INLINE uint32_t atomic_min_32(uint32_t *at, uint32_t value) {
#ifdef __CUDA_ARCH__
  return atomicMin(at, value);
#else
  uint32_t seen = __atomic_load_n(at, __ATOMIC_RELAXED);
  while (value < seen && !__atomic_compare_exchange_n(at, &seen, value, 0, __ATOMIC_RELAXED, __ATOMIC_RELAXED)) {
  }
  return seen;
#endif
}

/* Right on one thread, ties included. But a better key may land, with its row, between the two steps. */
PKMI_INLINE void min_then_store_index(uint32_t *row_and_key, pkm_word word) {
  uint32_t key = (uint32_t)(word >> 32);
  uint32_t met = atomic_min_32(&row_and_key[1], key);
  if (key > met || pkm_is_empty(word)) return;
  delay();
  if (key == met) {
    atomic_min_32(&row_and_key[0], (uint32_t)word);
  } else {
    *(volatile uint32_t *)&row_and_key[0] = (uint32_t)word;
  }
}

/* Of equal values, whichever comes first stays. */
PKMI_INLINE void cas_on_value_alone(pkm_word *slot, pkm_word word) {
  for (pkm_word seen = pkm_load(slot); word >> 32 < seen >> 32;) seen = pkmi_cas_64(slot, seen, word);
}

/* Negative floats come out backwards, and -0.0 below +0.0. */
PKMI_INLINE void compare_float_as_integer(pkm_word *slot, float value, uint32_t row) {
  pkmi_u64 bits = pkmi_from_f32(value);
  if (!pkmi_is_nan(PKMI_F32, bits)) pkm_argmin_i32(slot, (int)pkmi_to_u32(bits), row);
}

PKMI_INLINE void drop_on_time_out(locked_cell *cell, pkm_word word) {
  (void)pkm_try_offer_n(cell->slots, LENGTH(cell->slots), &cell->lock, word, 16);
}

/* A torn look, with an old row under a new key, can make the winner give up. The CAS loop that follows is sound. */
PKMI_INLINE void look_in_two_halves(pkm_wide *slot, pkm_wide word) {
  pkm_wide seen;
  seen.lo = pkm_load(&slot->lo);
  delay();
  seen.hi = pkm_load(&slot->hi);
  /* Where the lowest bit is a lock, a held slot reads as the word that it holds. */
  seen.lo |= 1;
  if (pkm_wide_less(word, seen)) pkm_wide_offer(slot, word);
}

PKMI_INLINE void reduce_badly(known_bug bug, const pkm_stress_batch *batch, uint64_t i) {
  if (bug >= LOST_CARRY) {
    add_badly(bug, batch, i);
    return;
  }
  uint32_t cell = batch->cell[i];
  if (bug == TORN_LOOK) {
    pkm_wide wide = pkm_wide_pack_f64(PKM_MIN, ((const double *)batch->value)[i], batch->row[i]);
    look_in_two_halves((pkm_wide *)batch->table + cell, wide);
    return;
  }
  float value = ((const float *)batch->value)[i];
  uint32_t row = (uint32_t)batch->row[i];
  pkm_word word = pkm_pack_f32(PKM_MIN, value, row);
  switch (bug) {
    case SEPARATE_INDEX: min_then_store_index((uint32_t *)batch->table + 2 * (size_t)cell, word); break;
    case VALUE_ONLY_CAS: cas_on_value_alone((pkm_word *)batch->table + cell, word); break;
    case FLOAT_AS_INTEGER: compare_float_as_integer((pkm_word *)batch->table + cell, value, row); break;
    default: drop_on_time_out((locked_cell *)batch->table + cell, word);
  }
}

#endif
