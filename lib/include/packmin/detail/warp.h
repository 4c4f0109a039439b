/* Combining the offers of a warp's lanes, so that a crowded slot gets one atomic update from each warp. */
#ifndef PACKMIN_WARP_H
#define PACKMIN_WARP_H

#include "slot.h"

#ifdef __CUDA_ARCH__

/* Gives the least word of the active lanes that share a slot to the lowest of them, and returns true there. */
PKMI_INLINE int pkmi_combine(int mode, const void *slot, pkm_wide *word) {
  unsigned lane;
  asm("mov.u32 %0, %%laneid;" : "=r"(lane));
  unsigned active = __activemask();
  unsigned peers = __match_any_sync(active, (pkmi_u64)slot);
  unsigned above = peers & (~1U << lane);
  /* Peers form a list, and each round doubles how much of it a lane has seen. The last points to itself. */
  int next = above ? __ffs((int)above) - 1 : (int)lane;
  for (int seen = 1; __any_sync(active, seen < __popc(peers)); seen *= 2) {
    pkm_wide other = pkmi_lift(__shfl_sync(active, word->hi, next));
    if (mode & PKMI_WIDE) other.lo = __shfl_sync(active, word->lo, next);
    if (pkm_wide_less(other, *word)) *word = other;
    next = __shfl_sync(active, next, next);
  }
  return (int)lane == __ffs((int)peers) - 1;
}

#endif

PKMI_INLINE void pkmi_offer_warp(int mode, void *slot, pkm_wide word) {
  pkm_wide seen = pkmi_look(mode, slot, word);
  if (!pkm_wide_less(word, seen)) return;
#ifdef __CUDA_ARCH__
  if (!pkmi_combine(mode, slot, &word)) return;
#endif
  pkmi_lower(mode, slot, word, seen);
}

#endif
