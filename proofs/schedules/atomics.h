/* Replaces <packmin/detail/atomics.h> in the schedule proofs: each atomic instruction pauses its thread, and the
 * scheduler decides what it reads. */
#ifndef PROOFS_SCHEDULES_ATOMICS_H
#define PROOFS_SCHEDULES_ATOMICS_H
#define PACKMIN_ATOMICS_H

#include <packmin/detail/words.h>

#include "proofs/schedules/thread.h"

PKMI_INLINE bits128 to_bits128(pkm_wide word) { return (bits128)word.hi << 64 | word.lo; }

PKMI_INLINE pkm_wide to_wide(bits128 word) { return pkmi_halves((pkmi_u64)(word >> 64), (pkmi_u64)word); }

PKMI_INLINE bits128 request_step(step_kind kind, step_order order, const void *at, unsigned span, bits128 operand,
                                 bits128 expected) {
  /* As integers, so that an address outside the cell is defined, and check_address can report it. */
  uintptr_t location = ((uintptr_t)at - (uintptr_t)thread_cell) / sizeof thread_cell[0];
  thread_request = (step){operand, expected, kind, order, (uint32_t)location, span};
  return thread_yield();
}

PKMI_INLINE step_order look_order(int mode) { return mode & PKMI_NEAR_LOOK ? THROUGH_L1 : RELAXED; }

PKMI_INLINE pkmi_u64 pkmi_load_64(int mode, const pkmi_u64 *at) {
  return (pkmi_u64)request_step(LOAD, look_order(mode), at, 1, 0, 0);
}

PKMI_INLINE pkmi_u64 pkmi_load_acquire_64(const pkmi_u64 *at) {
  return (pkmi_u64)request_step(LOAD, ACQUIRE, at, 1, 0, 0);
}

PKMI_INLINE void pkmi_store_64(pkmi_u64 *at, pkmi_u64 bits) { request_step(STORE, RELAXED, at, 1, bits, 0); }

PKMI_INLINE void pkmi_store_release_64(pkmi_u64 *at, pkmi_u64 bits) { request_step(STORE, RELEASE, at, 1, bits, 0); }

PKMI_INLINE pkmi_u64 pkmi_cas_64(pkmi_u64 *at, pkmi_u64 expected, pkmi_u64 desired) {
  return (pkmi_u64)request_step(CAS, RELAXED, at, 1, desired, expected);
}

PKMI_INLINE pkmi_u64 pkmi_cas_acquire_64(pkmi_u64 *at, pkmi_u64 expected, pkmi_u64 desired) {
  return (pkmi_u64)request_step(CAS, ACQUIRE, at, 1, desired, expected);
}

PKMI_INLINE pkmi_u64 pkmi_min_64(pkmi_u64 *at, pkmi_u64 bits) {
  return (pkmi_u64)request_step(MIN, RELAXED, at, 1, bits, 0);
}

PKMI_INLINE pkmi_u32 pkmi_load_32(const pkmi_u32 *at) { return (pkmi_u32)request_step(LOAD, RELAXED, at, 1, 0, 0); }

PKMI_INLINE pkmi_u32 pkmi_cas_acquire_32(pkmi_u32 *at, pkmi_u32 expected, pkmi_u32 desired) {
  return (pkmi_u32)request_step(CAS, ACQUIRE, at, 1, desired, expected);
}

PKMI_INLINE void pkmi_store_release_32(pkmi_u32 *at, pkmi_u32 bits) { request_step(STORE, RELEASE, at, 1, bits, 0); }

PKMI_INLINE pkm_wide pkmi_load_128(int mode, const pkm_wide *at) {
  return to_wide(request_step(LOAD, look_order(mode), at, 2, 0, 0));
}

PKMI_INLINE void pkmi_store_128(pkm_wide *at, pkm_wide word) {
  request_step(STORE, RELAXED, at, 2, to_bits128(word), 0);
}

PKMI_INLINE pkm_wide pkmi_cas_128(pkm_wide *at, pkm_wide expected, pkm_wide desired) {
  return to_wide(request_step(CAS, RELAXED, at, 2, to_bits128(desired), to_bits128(expected)));
}

/* Sums are not explored here, so these are never linked. The solver proves that each of their steps keeps the sum. */
pkmi_u64 pkmi_add_64(pkmi_u64 *at, pkmi_u64 bits);
pkmi_u32 pkmi_load_flags(const pkmi_u64 *at);
void pkmi_set_flags(pkmi_u64 *at, pkmi_u32 bits);

/* As this is empty, the compiler drops the counters that only set a pause's length, so a spin repeats its states. */
PKMI_INLINE void pkmi_pause(unsigned units) { (void)units; }

#endif
