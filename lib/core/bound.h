/* One cull bound: 16 bits that stand for a word, rounded up, so that any word above it is sure to lose.
 *
 * It is a tiny floating-point number: the distance from a base word up to the worst word kept in a range of cells.
 * The base is the best of all such words, so the precision follows the words actually kept, whether they differ in
 * their exponents, in a narrow band of values, or only in their rows.
 *
 * The distance is the whole bound, shifted left by its own lowest 6 bits: two instructions on a GPU. In a wide word
 * bit 6 says which half it is added to.
 */
#ifndef LIB_CORE_BOUND_H
#define LIB_CORE_BOUND_H

#include <packmin.h>

enum { PKMI_BOUND_UPPER = 64, PKMI_UNBOUNDED = 0 };

PKMI_INLINE pkmi_u64 pkmi_bound_reach(unsigned bound) { return (pkmi_u64)bound << (bound & 63); }

/* The test on upper halves, which is the whole test unless a wide word's is the base's own. */
PKMI_INLINE int pkmi_bound_rejects_upper(int mode, pkm_wide base, unsigned bound, pkm_wide word) {
  unsigned upper = !(mode & PKMI_WIDE) || (bound & PKMI_BOUND_UPPER) ? bound : 0;
  return (word.hi > base.hi + pkmi_bound_reach(upper)) & (bound != PKMI_UNBOUNDED);
}

PKMI_INLINE int pkmi_bound_rejects(int mode, pkm_wide base, unsigned bound, pkm_wide word) {
  int by_lower = (mode & PKMI_WIDE) && word.hi == base.hi && !(bound & PKMI_BOUND_UPPER);
  if (!by_lower) return pkmi_bound_rejects_upper(mode, base, bound, word);
  return word.lo > base.lo + pkmi_bound_reach(bound) && bound != PKMI_UNBOUNDED;
}

/* A bound that rejects only words above `worst`, or PKMI_UNBOUNDED if rounding up would pass the top of the range. */
PKMI_INLINE unsigned pkmi_bound(int mode, pkm_wide base, pkm_wide worst) {
  if (pkm_wide_less(worst, base)) worst = base;
  int upper = !(mode & PKMI_WIDE) || worst.hi != base.hi;
  pkmi_u64 distance = upper ? worst.hi - base.hi : worst.lo - base.lo;
  int length = 64 - pkmi_leading_zeros(distance | 1);
  /* The bits above the shift and the flag hold the distance's leading digits, plus one. */
  unsigned low_bits = mode & PKMI_WIDE ? 127 : 63;
  unsigned shift = length > 16 ? (unsigned)length - 16 : 0;
  if ((distance >> shift | low_bits) == 0xFFFF) shift++;
  unsigned bound = ((unsigned)(distance >> shift | low_bits) + 1) | shift;
  if ((mode & PKMI_WIDE) && upper) bound |= PKMI_BOUND_UPPER;
  return pkmi_bound_rejects(mode, base, bound, worst) ? (unsigned)PKMI_UNBOUNDED : bound;
}

#endif
