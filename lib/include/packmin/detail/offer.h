/* The public operations on slots. All are safe from any number of threads, and ignore the empty word.
 *
 * A wide slot is 16-byte aligned. On GPUs before sm_90, or compiled by CUDA before 12.3, every wide operation may
 * wait for another thread that holds the slot's lock bit; everywhere else only pkm_try_offer_n and pkm_wide_try_offer_n
 * take a lock.
 */
#ifndef PACKMIN_OFFER_H
#define PACKMIN_OFFER_H

#include "topn.h"
#include "warp.h"

/* Reads a slot atomically while others offer to it. */
PKMI_INLINE pkm_word pkm_load(const pkm_word *slot) { return pkmi_load(PKMI_NARROW, slot).hi; }
PKMI_INLINE pkm_wide pkm_wide_load(const pkm_wide *slot) { return pkmi_load(PKMI_WIDE, slot); }

/* Keeps the smaller of the slot's word and `word`, by the hardware's own min where there is one. */
PKMI_INLINE void pkm_offer(pkm_word *slot, pkm_word word) { pkmi_offer(PKMI_NARROW, slot, pkmi_lift(word)); }
PKMI_INLINE void pkm_wide_offer(pkm_wide *slot, pkm_wide word) { pkmi_offer(PKMI_WIDE, slot, word); }

/* The same, and returns the slot's previous word. The call lowered the slot exactly if `word` is less than that, so
 * among racing calls each fall is reported once. */
PKMI_INLINE pkm_word pkm_fetch_offer(pkm_word *slot, pkm_word word) {
  return pkmi_fetch_offer(PKMI_NARROW, slot, pkmi_lift(word)).hi;
}
PKMI_INLINE pkm_wide pkm_wide_fetch_offer(pkm_wide *slot, pkm_wide word) {
  return pkmi_fetch_offer(PKMI_WIDE, slot, word);
}

/* As pkm_offer, always by a CAS loop. */
PKMI_INLINE void pkm_offer_cas(pkm_word *slot, pkm_word word) { pkmi_offer(PKMI_CAS_LOOP, slot, pkmi_lift(word)); }
PKMI_INLINE void pkm_wide_offer_cas(pkm_wide *slot, pkm_wide word) {
  pkmi_offer(PKMI_WIDE | PKMI_CAS_LOOP, slot, word);
}

/* The same, after combining the lanes that share a slot. Any subset of a warp may call it, and so may the host.
 * Another lane may carry the word, so it is in the slot only once the whole warp is done. */
PKMI_INLINE void pkm_offer_warp(pkm_word *slot, pkm_word word) { pkmi_offer_warp(PKMI_NARROW, slot, pkmi_lift(word)); }
PKMI_INLINE void pkm_wide_offer_warp(pkm_wide *slot, pkm_wide word) { pkmi_offer_warp(PKMI_WIDE, slot, word); }

/* Keeps the n smallest distinct words in slots[0..n), rising, without a lock. Until every writer has returned, a
 * word that is being passed on may be missing from the cell. */
PKMI_INLINE void pkm_offer_n(pkm_word *slots, unsigned n, pkm_word word) {
  pkmi_offer_n(PKMI_NARROW, slots, n, pkmi_lift(word));
}
PKMI_INLINE void pkm_wide_offer_n(pkm_wide *slots, unsigned n, pkm_wide word) {
  pkmi_offer_n(PKMI_WIDE, slots, n, word);
}

/* The same under the cell's lock, which it tries once and then `max_spins` more times. A word that cannot win does
 * not take the lock. Locked and lock-free writers must not share a cell at the same time. */
PKMI_INLINE pkm_outcome pkm_try_offer_n(pkm_word *slots, unsigned n, pkm_lock *lock, pkm_word word,
                                        unsigned max_spins) {
  return pkmi_try_offer_n(PKMI_NARROW, slots, n, lock, pkmi_lift(word), max_spins);
}
PKMI_INLINE pkm_outcome pkm_wide_try_offer_n(pkm_wide *slots, unsigned n, pkm_lock *lock, pkm_wide word,
                                             unsigned max_spins) {
  return pkmi_try_offer_n(PKMI_WIDE, slots, n, lock, word, max_spins);
}

/* Pack and offer in one call, skipping NaN. */
PKMI_INLINE void pkm_argmin_f32(pkm_word *slot, float value, pkmi_u32 row) {
  pkm_offer(slot, pkm_pack_f32(PKM_MIN, value, row));
}
PKMI_INLINE void pkm_argmax_f32(pkm_word *slot, float value, pkmi_u32 row) {
  pkm_offer(slot, pkm_pack_f32(PKM_MAX, value, row));
}
PKMI_INLINE void pkm_argmin_i32(pkm_word *slot, int value, pkmi_u32 row) {
  pkm_offer(slot, pkm_pack_i32(PKM_MIN, value, row));
}
PKMI_INLINE void pkm_argmax_i32(pkm_word *slot, int value, pkmi_u32 row) {
  pkm_offer(slot, pkm_pack_i32(PKM_MAX, value, row));
}
PKMI_INLINE void pkm_argmin_u32(pkm_word *slot, unsigned value, pkmi_u32 row) {
  pkm_offer(slot, pkm_pack_u32(PKM_MIN, value, row));
}
PKMI_INLINE void pkm_argmax_u32(pkm_word *slot, unsigned value, pkmi_u32 row) {
  pkm_offer(slot, pkm_pack_u32(PKM_MAX, value, row));
}
PKMI_INLINE void pkm_argmin_f64(pkm_wide *slot, double value, pkmi_u64 row) {
  pkm_wide_offer(slot, pkm_wide_pack_f64(PKM_MIN, value, row));
}
PKMI_INLINE void pkm_argmax_f64(pkm_wide *slot, double value, pkmi_u64 row) {
  pkm_wide_offer(slot, pkm_wide_pack_f64(PKM_MAX, value, row));
}
PKMI_INLINE void pkm_argmin_i64(pkm_wide *slot, long long value, pkmi_u64 row) {
  pkm_wide_offer(slot, pkm_wide_pack_i64(PKM_MIN, value, row));
}
PKMI_INLINE void pkm_argmax_i64(pkm_wide *slot, long long value, pkmi_u64 row) {
  pkm_wide_offer(slot, pkm_wide_pack_i64(PKM_MAX, value, row));
}
PKMI_INLINE void pkm_argmin_u64(pkm_wide *slot, unsigned long long value, pkmi_u64 row) {
  pkm_wide_offer(slot, pkm_wide_pack_u64(PKM_MIN, value, row));
}
PKMI_INLINE void pkm_argmax_u64(pkm_wide *slot, unsigned long long value, pkmi_u64 row) {
  pkm_wide_offer(slot, pkm_wide_pack_u64(PKM_MAX, value, row));
}

/* The same, and returns true if the call changed the slot: its value is better, or is equal in a lower row. */
PKMI_INLINE int pkm_improve_argmin_f32(pkm_word *slot, float value, pkmi_u32 row) {
  return pkmi_improves(PKMI_NARROW, slot, pkmi_lift(pkm_pack_f32(PKM_MIN, value, row)));
}
PKMI_INLINE int pkm_improve_argmax_f32(pkm_word *slot, float value, pkmi_u32 row) {
  return pkmi_improves(PKMI_NARROW, slot, pkmi_lift(pkm_pack_f32(PKM_MAX, value, row)));
}
PKMI_INLINE int pkm_improve_argmin_i32(pkm_word *slot, int value, pkmi_u32 row) {
  return pkmi_improves(PKMI_NARROW, slot, pkmi_lift(pkm_pack_i32(PKM_MIN, value, row)));
}
PKMI_INLINE int pkm_improve_argmax_i32(pkm_word *slot, int value, pkmi_u32 row) {
  return pkmi_improves(PKMI_NARROW, slot, pkmi_lift(pkm_pack_i32(PKM_MAX, value, row)));
}
PKMI_INLINE int pkm_improve_argmin_u32(pkm_word *slot, unsigned value, pkmi_u32 row) {
  return pkmi_improves(PKMI_NARROW, slot, pkmi_lift(pkm_pack_u32(PKM_MIN, value, row)));
}
PKMI_INLINE int pkm_improve_argmax_u32(pkm_word *slot, unsigned value, pkmi_u32 row) {
  return pkmi_improves(PKMI_NARROW, slot, pkmi_lift(pkm_pack_u32(PKM_MAX, value, row)));
}
PKMI_INLINE int pkm_improve_argmin_f64(pkm_wide *slot, double value, pkmi_u64 row) {
  return pkmi_improves(PKMI_WIDE, slot, pkm_wide_pack_f64(PKM_MIN, value, row));
}
PKMI_INLINE int pkm_improve_argmax_f64(pkm_wide *slot, double value, pkmi_u64 row) {
  return pkmi_improves(PKMI_WIDE, slot, pkm_wide_pack_f64(PKM_MAX, value, row));
}
PKMI_INLINE int pkm_improve_argmin_i64(pkm_wide *slot, long long value, pkmi_u64 row) {
  return pkmi_improves(PKMI_WIDE, slot, pkm_wide_pack_i64(PKM_MIN, value, row));
}
PKMI_INLINE int pkm_improve_argmax_i64(pkm_wide *slot, long long value, pkmi_u64 row) {
  return pkmi_improves(PKMI_WIDE, slot, pkm_wide_pack_i64(PKM_MAX, value, row));
}
PKMI_INLINE int pkm_improve_argmin_u64(pkm_wide *slot, unsigned long long value, pkmi_u64 row) {
  return pkmi_improves(PKMI_WIDE, slot, pkm_wide_pack_u64(PKM_MIN, value, row));
}
PKMI_INLINE int pkm_improve_argmax_u64(pkm_wide *slot, unsigned long long value, pkmi_u64 row) {
  return pkmi_improves(PKMI_WIDE, slot, pkm_wide_pack_u64(PKM_MAX, value, row));
}

#endif
