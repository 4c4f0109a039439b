/* Stands in for <packmin/atomics.h>: each atomic instruction becomes a step for the scheduler to answer. */
#ifndef PROOFS_SCHEDULES_ATOMICS_H
#define PROOFS_SCHEDULES_ATOMICS_H
#define PACKMIN_ATOMICS_H

#include <packmin/words.h>

#include "proofs/schedules/thread.h"

enum { RELAXED = 0, ACQUIRE = 1, RELEASE = 1 };

PKMI_INLINE value to_value(pkm_wide word) { return (value)word.hi << 64 | word.lo; }

PKMI_INLINE pkm_wide to_wide(value word) { return pkmi_halves((pkmi_u64)(word >> 64), (pkmi_u64)word); }

PKMI_INLINE value ask(step_kind kind, unsigned ordered, const void *at, unsigned span, value operand, value expected) {
  thread_request = (step){operand, expected, kind, ordered, (uint32_t)((const pkm_word *)at - thread_cell), span};
  return thread_yield();
}

/* Every relaxed load may be stale here, so a near look needs no case of its own. */
PKMI_INLINE pkmi_u64 pkmi_load_64(int mode, const pkmi_u64 *at) {
  (void)mode;
  return (pkmi_u64)ask(LOAD, RELAXED, at, 1, 0, 0);
}

PKMI_INLINE pkmi_u64 pkmi_load_acquire_64(const pkmi_u64 *at) { return (pkmi_u64)ask(LOAD, ACQUIRE, at, 1, 0, 0); }

PKMI_INLINE void pkmi_store_64(pkmi_u64 *at, pkmi_u64 bits) { ask(STORE, RELAXED, at, 1, bits, 0); }

PKMI_INLINE void pkmi_store_release_64(pkmi_u64 *at, pkmi_u64 bits) { ask(STORE, RELEASE, at, 1, bits, 0); }

PKMI_INLINE pkmi_u64 pkmi_cas_64(pkmi_u64 *at, pkmi_u64 expected, pkmi_u64 desired) {
  return (pkmi_u64)ask(CAS, RELAXED, at, 1, desired, expected);
}

PKMI_INLINE pkmi_u64 pkmi_cas_acquire_64(pkmi_u64 *at, pkmi_u64 expected, pkmi_u64 desired) {
  return (pkmi_u64)ask(CAS, ACQUIRE, at, 1, desired, expected);
}

PKMI_INLINE pkmi_u64 pkmi_min_64(pkmi_u64 *at, pkmi_u64 bits) { return (pkmi_u64)ask(MIN, RELAXED, at, 1, bits, 0); }

PKMI_INLINE pkmi_u32 pkmi_load_32(const pkmi_u32 *at) { return (pkmi_u32)ask(LOAD, RELAXED, at, 1, 0, 0); }

PKMI_INLINE pkmi_u32 pkmi_cas_acquire_32(pkmi_u32 *at, pkmi_u32 expected, pkmi_u32 desired) {
  return (pkmi_u32)ask(CAS, ACQUIRE, at, 1, desired, expected);
}

PKMI_INLINE void pkmi_store_release_32(pkmi_u32 *at, pkmi_u32 bits) { ask(STORE, RELEASE, at, 1, bits, 0); }

PKMI_INLINE pkm_wide pkmi_load_128(int mode, const pkm_wide *at) {
  (void)mode;
  return to_wide(ask(LOAD, RELAXED, at, 2, 0, 0));
}

PKMI_INLINE void pkmi_store_128(pkm_wide *at, pkm_wide word) { ask(STORE, RELAXED, at, 2, to_value(word), 0); }

PKMI_INLINE pkm_wide pkmi_cas_128(pkm_wide *at, pkm_wide expected, pkm_wide desired) {
  return to_wide(ask(CAS, RELAXED, at, 2, to_value(desired), to_value(expected)));
}

/* With this empty, the compiler drops the counts that only set a pause's length, and a spin repeats its states. */
PKMI_INLINE void pkmi_pause(unsigned units) { (void)units; }

#endif
