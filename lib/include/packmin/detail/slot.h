/* One slot of either width. A slot only ever falls, so an old reading of it is still a safe reason to give up. */
#ifndef PACKMIN_SLOT_H
#define PACKMIN_SLOT_H

#include "atomics.h"

PKMI_INLINE unsigned pkmi_word_bytes(int mode) { return mode & PKMI_WIDE ? 16 : 8; }

PKMI_INLINE void *pkmi_slot(int mode, void *slots, pkmi_u64 index) {
  return (char *)slots + index * pkmi_word_bytes(mode);
}

/* Waits twice as long for each failed try, up to a cap. */
PKMI_INLINE void pkmi_back_off(unsigned tries) { pkmi_pause(1U << (tries < 5 ? tries : 5)); }

/* A word that the slot has held. */
PKMI_INLINE pkm_wide pkmi_load(int mode, const void *slot) {
  if (!(mode & PKMI_WIDE)) return pkmi_lift(pkmi_load_64(mode, (const pkm_word *)slot));
  const pkm_wide *wide = (const pkm_wide *)slot;
#if PKMI_WIDE_ACCESS == PKMI_WIDE_WHOLE
  return pkmi_load_128(mode, wide);
#else
  /* Two halves alone can tear. But an upper half never comes back, so if it is the same before and after the
   * lower half is read, the two were there together. */
  for (unsigned tries = 0;; tries++) {
    pkmi_u64 hi = pkmi_load_acquire_64(&wide->hi);
    pkmi_u64 lo = pkmi_load_acquire_64(&wide->lo);
    int held = PKMI_WIDE_ACCESS == PKMI_WIDE_LOCK_BIT && !(lo & 1);
    if (!held && pkmi_load_64(PKMI_WIDE, &wide->hi) == hi) return pkmi_halves(hi, lo);
    pkmi_back_off(tries);
  }
#endif
}

/* A reading to compare with `word`. Where a wide slot's upper half alone beats it, the lower half is not read and
 * counts as all ones. */
PKMI_INLINE pkm_wide pkmi_look(int mode, const void *slot, pkm_wide word) {
  if (PKMI_WIDE_ACCESS != PKMI_WIDE_WHOLE && (mode & PKMI_WIDE)) {
    pkmi_u64 hi = pkmi_load_64(mode, &((const pkm_wide *)slot)->hi);
    if (hi < word.hi) return pkmi_lift(hi);
  }
  return pkmi_load(mode, slot);
}

#if PKMI_WIDE_ACCESS == PKMI_WIDE_LOCK_BIT

/* A 128-bit CAS made of 64-bit ones. Clearing the lowest bit holds the slot, and storing any word's lower half
 * frees it. The upper half is released too: a reader that sees it must also see that the slot is held. */
PKMI_INLINE pkm_wide pkmi_cas_by_lock_bit(pkm_wide *slot, pkm_wide expected, pkm_wide desired) {
  while (pkmi_cas_acquire_64(&slot->lo, expected.lo, expected.lo - 1) != expected.lo) {
    pkm_wide found = pkmi_load(PKMI_WIDE, slot);
    if (!pkmi_equal(found, expected)) return found;
  }
  pkm_wide found = pkmi_halves(pkmi_load_64(PKMI_WIDE, &slot->hi), expected.lo);
  pkm_wide kept = found.hi == expected.hi ? desired : found;
  pkmi_store_release_64(&slot->hi, kept.hi);
  pkmi_store_release_64(&slot->lo, kept.lo);
  return found;
}

#endif

PKMI_INLINE pkm_wide pkmi_cas(int mode, void *slot, pkm_wide expected, pkm_wide desired) {
  if (!(mode & PKMI_WIDE)) return pkmi_lift(pkmi_cas_64((pkm_word *)slot, expected.hi, desired.hi));
#if PKMI_WIDE_ACCESS == PKMI_WIDE_LOCK_BIT
  return pkmi_cas_by_lock_bit((pkm_wide *)slot, expected, desired);
#else
  return pkmi_cas_128((pkm_wide *)slot, expected, desired);
#endif
}

/* True if pkmi_lower is a CAS loop, and so needs a look to start from. */
PKMI_INLINE int pkmi_lowers_by_cas(int mode) { return !PKMI_HAS_NATIVE_MIN || (mode & (PKMI_WIDE | PKMI_CAS_LOOP)); }

/* Leaves the smaller of its word and `word` in the slot, and returns the word that it met there. */
PKMI_INLINE pkm_wide pkmi_lower(int mode, void *slot, pkm_wide word, pkm_wide seen) {
#if PKMI_HAS_NATIVE_MIN
  if (!pkmi_lowers_by_cas(mode)) return pkmi_lift(pkmi_min_64((pkm_word *)slot, word.hi));
#endif
  while (pkm_wide_less(word, seen)) {
    pkm_wide found = pkmi_cas(mode, slot, seen, word);
    if (pkmi_equal(found, seen)) break;
    seen = found;
  }
  return seen;
}

/* Replaces `held` with a smaller word, for a slot's only writer. It is atomic because looks race with it. */
PKMI_INLINE void pkmi_replace(int mode, void *slot, pkm_wide held, pkm_wide word) {
  if (!(mode & PKMI_WIDE)) {
    pkmi_store_64((pkm_word *)slot, word.hi);
    return;
  }
#if PKMI_WIDE_ACCESS == PKMI_WIDE_WHOLE
  (void)held;
  pkmi_store_128((pkm_wide *)slot, word);
#else
  pkmi_cas(mode, slot, held, word);
#endif
}

/* Most words lose, and a look is far cheaper than an atomic update. */
PKMI_INLINE void pkmi_offer(int mode, void *slot, pkm_wide word) {
  pkm_wide seen = pkmi_look(mode, slot, word);
  if (pkm_wide_less(word, seen)) pkmi_lower(mode, slot, word, seen);
}

/* The same, with the word that it met. That needs a whole load, where a look may make up a wide word's lower half. */
PKMI_INLINE pkm_wide pkmi_fetch_offer(int mode, void *slot, pkm_wide word) {
  pkm_wide seen = pkmi_load(mode, slot);
  return pkm_wide_less(word, seen) ? pkmi_lower(mode, slot, word, seen) : seen;
}

PKMI_INLINE int pkmi_improves(int mode, void *slot, pkm_wide word) {
  return pkm_wide_less(word, pkmi_fetch_offer(mode, slot, word));
}

#endif
