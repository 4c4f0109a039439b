/* Packs one row and offers it through the public functions of <packmin.h>, with random delays, on either device. */
#ifndef LIB_STRESS_OFFERS_H
#define LIB_STRESS_OFFERS_H

#include "lib/stress/delays.h"
/* After delays.h, so that <packmin.h> calls the delayed atomics. */
#include "lib/stress/case.h"

/* Packs row i of the batch. A narrow word is returned in the upper half. */
PKMI_INLINE pkm_wide pack_row(const pkm_table *table, const pkm_stress_batch *batch, uint64_t i) {
  int op = table->op;
  uint64_t row = batch->row[i];
  const void *values = batch->value;
  switch (table->type) {
    case PKM_F64: return pkm_wide_pack_f64(op, ((const double *)values)[i], row);
    case PKM_I64: return pkm_wide_pack_i64(op, ((const int64_t *)values)[i], row);
    case PKM_U64: return pkm_wide_pack_u64(op, ((const uint64_t *)values)[i], row);
    case PKM_F32:
      if (table->wide) return pkm_wide_pack_f32(op, ((const float *)values)[i], row);
      return pkmi_lift(pkm_pack_f32(op, ((const float *)values)[i], (uint32_t)row));
    case PKM_I32:
      if (table->wide) return pkm_wide_pack_i32(op, ((const int32_t *)values)[i], row);
      return pkmi_lift(pkm_pack_i32(op, ((const int32_t *)values)[i], (uint32_t)row));
    default:
      if (table->wide) return pkm_wide_pack_u32(op, ((const uint32_t *)values)[i], row);
      return pkmi_lift(pkm_pack_u32(op, ((const uint32_t *)values)[i], (uint32_t)row));
  }
}

/* Returns true if the word met PKM_BUSY, and must be offered again. `locks` is only for BY_TRY_OFFER_N. */
PKMI_INLINE int offer_once(const stress_call *call, void *words, pkm_lock *locks, uint32_t cell, pkm_wide word) {
  unsigned n = call->table.n;
  if (call->table.wide) {
    pkm_wide *slots = (pkm_wide *)words + (size_t)cell * n;
    switch (call->api) {
      case BY_OFFER: pkm_wide_offer(slots, word); return 0;
      case BY_OFFER_CAS: pkm_wide_offer_cas(slots, word); return 0;
      case BY_OFFER_WARP: pkm_wide_offer_warp(slots, word); return 0;
      case BY_OFFER_N: pkm_wide_offer_n(slots, n, word); return 0;
      default: return pkm_wide_try_offer_n(slots, n, &locks[cell], word, call->max_spins) == PKM_BUSY;
    }
  }
  pkm_word *slots = (pkm_word *)words + (size_t)cell * n;
  switch (call->api) {
    case BY_OFFER: pkm_offer(slots, word.hi); return 0;
    case BY_OFFER_CAS: pkm_offer_cas(slots, word.hi); return 0;
    case BY_OFFER_WARP: pkm_offer_warp(slots, word.hi); return 0;
    case BY_OFFER_N: pkm_offer_n(slots, n, word.hi); return 0;
    default: return pkm_try_offer_n(slots, n, &locks[cell], word.hi, call->max_spins) == PKM_BUSY;
  }
}

/* Offers a word until the answer is not PKM_BUSY, and returns the number of retries. */
PKMI_INLINE unsigned offer_until_done(const stress_call *call, void *words, pkm_lock *locks, uint32_t cell,
                                      pkm_wide word) {
  unsigned busy = 0;
  for (; offer_once(call, words, locks, cell, word); busy++) {
#ifdef __CUDACC__
    pkmi_back_off(busy);
#else
    sleep_briefly(); /* the holder may be waiting for this core */
#endif
  }
  return busy;
}

#endif
