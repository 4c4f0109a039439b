/* A 16-bit bound on a tile of cells, which rejects rows without a trip to the table.
 *
 * It is the distance from a base word up to the tile's worst kept word, rounded up to a tiny floating-point number.
 * The base is the best of all such words, so the precision follows the words actually kept, whether they
 * differ in their exponents, in a narrow band of values, or only in their rows.
 *
 * The distance is the whole bound, shifted left by its own lowest 6 bits: two instructions on a GPU. In a wide word
 * bit 6 says which half it is added to.
 */
#ifndef KERNELS_BOUND_H
#define KERNELS_BOUND_H

#include <packmin.h>

enum { PKMI_BOUND_UPPER = 64, PKMI_UNBOUNDED = 0 };

/* The worst word that a bound lets through. */
PKMI_INLINE pkm_wide pkmi_bound_limit(int mode, pkm_wide base, unsigned bound) {
  pkmi_u64 reach = (pkmi_u64)bound << (bound & 63);
  if (!(mode & PKMI_WIDE)) return pkmi_lift(base.hi + reach);
  pkmi_u64 lo = base.lo + reach;
  return bound & PKMI_BOUND_UPPER ? pkmi_lift(base.hi + reach) : pkmi_halves(base.hi + (lo < reach), lo);
}

PKMI_INLINE int pkmi_bound_rejects(int mode, pkm_wide base, unsigned bound, pkm_wide word) {
  return pkm_wide_less(pkmi_bound_limit(mode, base, bound), word) & (bound != PKMI_UNBOUNDED);
}

/* A bound that rejects only words above `worst`, or PKMI_UNBOUNDED if rounding up would pass the top of the range. */
PKMI_INLINE unsigned pkmi_bound(int mode, pkm_wide base, pkm_wide worst) {
  if (pkm_wide_less(worst, base)) worst = base;
  int upper = !(mode & PKMI_WIDE) || worst.hi != base.hi;
  pkmi_u64 distance = upper ? worst.hi - base.hi : worst.lo - base.lo;
#ifdef __CUDA_ARCH__
  int length = 64 - __clzll((long long)(distance | 1));
#else
  int length = 64 - __builtin_clzll(distance | 1);
#endif
  /* The bits above the shift and the flag hold the distance's leading digits, plus one. */
  unsigned low_bits = mode & PKMI_WIDE ? 127 : 63;
  unsigned shift = length > 16 ? (unsigned)length - 16 : 0;
  if ((distance >> shift | low_bits) == 0xFFFF) shift++;
  unsigned bound = ((unsigned)(distance >> shift | low_bits) + 1) | shift;
  if ((mode & PKMI_WIDE) && upper) bound |= PKMI_BOUND_UPPER;
  return pkmi_bound_rejects(mode, base, bound, worst) ? (unsigned)PKMI_UNBOUNDED : bound;
}

#endif
