/* Each platform's atomic instructions, one to a function. Everything above this file is portable, and the proofs
 * replace this file alone, with a scheduler. Accesses are relaxed unless named otherwise. */
#ifndef PACKMIN_ATOMICS_H
#define PACKMIN_ATOMICS_H

#include "words.h"

#ifdef __CUDA_ARCH__

/* Addresses are generic, so each of these works on global and on shared memory. */

PKMI_INLINE pkmi_u64 pkmi_load_64(int mode, const pkmi_u64 *at) {
  pkmi_u64 found;
  if (mode & PKMI_NEAR_LOOK) { /* NOLINT(bugprone-branch-clone): the scopes differ */
    asm volatile("ld.relaxed.cta.u64 %0, [%1];" : "=l"(found) : "l"(at) : "memory");
  } else {
    asm volatile("ld.relaxed.gpu.u64 %0, [%1];" : "=l"(found) : "l"(at) : "memory");
  }
  return found;
}

PKMI_INLINE pkmi_u64 pkmi_load_acquire_64(const pkmi_u64 *at) {
  pkmi_u64 found;
  asm volatile("ld.acquire.gpu.u64 %0, [%1];" : "=l"(found) : "l"(at) : "memory");
  return found;
}

PKMI_INLINE void pkmi_store_64(pkmi_u64 *at, pkmi_u64 value) {
  asm volatile("st.relaxed.gpu.u64 [%0], %1;" : : "l"(at), "l"(value) : "memory");
}

PKMI_INLINE void pkmi_store_release_64(pkmi_u64 *at, pkmi_u64 value) {
  asm volatile("st.release.gpu.u64 [%0], %1;" : : "l"(at), "l"(value) : "memory");
}

PKMI_INLINE pkmi_u64 pkmi_cas_64(pkmi_u64 *at, pkmi_u64 expected, pkmi_u64 desired) {
  return atomicCAS(at, expected, desired);
}

PKMI_INLINE pkmi_u64 pkmi_cas_acquire_64(pkmi_u64 *at, pkmi_u64 expected, pkmi_u64 desired) {
  pkmi_u64 found;
  asm volatile("atom.acquire.gpu.cas.b64 %0, [%1], %2, %3;"
               : "=l"(found)
               : "l"(at), "l"(expected), "l"(desired)
               : "memory");
  return found;
}

PKMI_INLINE pkmi_u64 pkmi_min_64(pkmi_u64 *at, pkmi_u64 value) { return atomicMin(at, value); }

PKMI_INLINE pkmi_u64 pkmi_add_64(pkmi_u64 *at, pkmi_u64 value) { return atomicAdd(at, value); }

PKMI_INLINE pkmi_u32 pkmi_add_32(pkmi_u32 *at, pkmi_u32 value) { return atomicAdd(at, value); }

/* Not __isGlobal, on which nvcc 13.0 crashes if the address is in another block's shared memory. */
PKMI_INLINE int pkmi_is_global(const void *at) {
  int found;
  asm("{ .reg .pred p; isspacep.global p, %1; selp.b32 %0, 1, 0, p; }" : "=r"(found) : "l"(at));
  return found;
}

/* Flags are all in a word's lower half. Only that is touched, since shared memory has no 64-bit form of this. */
PKMI_INLINE void pkmi_set_flags(pkmi_u64 *at, pkmi_u32 bits) { atomicOr((pkmi_u32 *)at, bits); }

PKMI_INLINE pkmi_u32 pkmi_load_flags(const pkmi_u64 *at) { return *(const volatile pkmi_u32 *)at; }

PKMI_INLINE pkmi_u32 pkmi_load_32(const pkmi_u32 *at) {
  pkmi_u32 found;
  asm volatile("ld.relaxed.gpu.u32 %0, [%1];" : "=r"(found) : "l"(at) : "memory");
  return found;
}

PKMI_INLINE pkmi_u32 pkmi_cas_acquire_32(pkmi_u32 *at, pkmi_u32 expected, pkmi_u32 desired) {
  pkmi_u32 found;
  asm volatile("atom.acquire.gpu.cas.b32 %0, [%1], %2, %3;"
               : "=r"(found)
               : "l"(at), "r"(expected), "r"(desired)
               : "memory");
  return found;
}

PKMI_INLINE void pkmi_store_release_32(pkmi_u32 *at, pkmi_u32 value) {
  asm volatile("st.release.gpu.u32 [%0], %1;" : : "l"(at), "r"(value) : "memory");
}

/* One unit is about the shortest sleep that a GPU can take. */
PKMI_INLINE void pkmi_pause(unsigned units) { __nanosleep(32 * units); }

#if PKMI_WIDE_ACCESS == PKMI_WIDE_WHOLE

PKMI_INLINE pkm_wide pkmi_load_128(int mode, const pkm_wide *at) {
  pkm_wide found;
  if (mode & PKMI_NEAR_LOOK) { /* NOLINT(bugprone-branch-clone): the scopes differ */
    asm volatile("{ .reg .b128 w; ld.relaxed.cta.b128 w, [%2]; mov.b128 {%0, %1}, w; }"
                 : "=l"(found.lo), "=l"(found.hi)
                 : "l"(at)
                 : "memory");
  } else {
    asm volatile("{ .reg .b128 w; ld.relaxed.gpu.b128 w, [%2]; mov.b128 {%0, %1}, w; }"
                 : "=l"(found.lo), "=l"(found.hi)
                 : "l"(at)
                 : "memory");
  }
  return found;
}

PKMI_INLINE void pkmi_store_128(pkm_wide *at, pkm_wide value) {
  asm volatile("{ .reg .b128 w; mov.b128 w, {%1, %2}; st.relaxed.gpu.b128 [%0], w; }"
               :
               : "l"(at), "l"(value.lo), "l"(value.hi)
               : "memory");
}

/* Clang has no atomicCAS of this width. */
PKMI_INLINE pkm_wide pkmi_cas_128(pkm_wide *at, pkm_wide expected, pkm_wide desired) {
#ifdef __CUDACC_VER_MAJOR__
  return atomicCAS(at, expected, desired);
#else
  pkm_wide found;
  asm volatile(
      "{ .reg .b128 e, d, w; mov.b128 e, {%3, %4}; mov.b128 d, {%5, %6};"
      " atom.relaxed.gpu.cas.b128 w, [%2], e, d; mov.b128 {%0, %1}, w; }"
      : "=l"(found.lo), "=l"(found.hi)
      : "l"(at), "l"(expected.lo), "l"(expected.hi), "l"(desired.lo), "l"(desired.hi)
      : "memory");
  return found;
#endif
}

#endif

#else /* the host */

PKMI_INLINE pkmi_u64 pkmi_load_64(int mode, const pkmi_u64 *at) {
  (void)mode;
  return __atomic_load_n(at, __ATOMIC_RELAXED);
}

PKMI_INLINE pkmi_u64 pkmi_load_acquire_64(const pkmi_u64 *at) { return __atomic_load_n(at, __ATOMIC_ACQUIRE); }

PKMI_INLINE void pkmi_store_64(pkmi_u64 *at, pkmi_u64 value) { __atomic_store_n(at, value, __ATOMIC_RELAXED); }

PKMI_INLINE pkmi_u64 pkmi_cas_64(pkmi_u64 *at, pkmi_u64 expected, pkmi_u64 desired) {
  __atomic_compare_exchange_n(at, &expected, desired, 0, __ATOMIC_RELAXED, __ATOMIC_RELAXED);
  return expected;
}

PKMI_INLINE pkmi_u64 pkmi_add_64(pkmi_u64 *at, pkmi_u64 value) {
  return __atomic_fetch_add(at, value, __ATOMIC_RELAXED);
}

PKMI_INLINE pkmi_u32 pkmi_load_flags(const pkmi_u64 *at) { return (pkmi_u32)pkmi_load_64(0, at); }

PKMI_INLINE void pkmi_set_flags(pkmi_u64 *at, pkmi_u32 bits) { __atomic_fetch_or(at, bits, __ATOMIC_RELAXED); }

PKMI_INLINE pkmi_u32 pkmi_load_32(const pkmi_u32 *at) { return __atomic_load_n(at, __ATOMIC_RELAXED); }

PKMI_INLINE pkmi_u32 pkmi_cas_acquire_32(pkmi_u32 *at, pkmi_u32 expected, pkmi_u32 desired) {
  __atomic_compare_exchange_n(at, &expected, desired, 0, __ATOMIC_ACQUIRE, __ATOMIC_RELAXED);
  return expected;
}

PKMI_INLINE void pkmi_store_release_32(pkmi_u32 *at, pkmi_u32 value) { __atomic_store_n(at, value, __ATOMIC_RELEASE); }

/* The 16-byte CAS is assembly because the builtins need -mcx16 or libatomic. */
#ifdef __x86_64__

PKMI_INLINE void pkmi_pause(unsigned units) {
  for (; units; units--) __asm__ volatile("pause");
}

PKMI_INLINE pkm_wide pkmi_cas_128(pkm_wide *at, pkm_wide expected, pkm_wide desired) {
  __asm__ volatile("lock cmpxchg16b %0"
                   : "+m"(*at), "+a"(expected.lo), "+d"(expected.hi)
                   : "b"(desired.lo), "c"(desired.hi)
                   : "cc", "memory");
  return expected;
}

#else

PKMI_INLINE void pkmi_pause(unsigned units) {
  for (; units; units--) __asm__ volatile("isb");
}

/* A pair load is whole only if its store succeeds, so a failed comparison stores back what it found. */
PKMI_INLINE pkm_wide pkmi_cas_128(pkm_wide *at, pkm_wide expected, pkm_wide desired) {
  pkm_wide found;
  pkm_wide kept;
  unsigned failed;
  __asm__ volatile(
      "1: ldxp %0, %1, %5\n"
      "   cmp %0, %6\n"
      "   ccmp %1, %7, #0, eq\n"
      "   csel %2, %8, %0, eq\n"
      "   csel %3, %9, %1, eq\n"
      "   stxp %w4, %2, %3, %5\n"
      "   cbnz %w4, 1b"
      : "=&r"(found.lo), "=&r"(found.hi), "=&r"(kept.lo), "=&r"(kept.hi), "=&r"(failed), "+Q"(*at)
      : "r"(expected.lo), "r"(expected.hi), "r"(desired.lo), "r"(desired.hi)
      : "cc", "memory");
  return found;
}

#endif
#endif
#endif
