// What a warp's lanes work out together.
#ifndef KERNELS_COMMON_WARP_CUH
#define KERNELS_COMMON_WARP_CUH

#include "kernels/common/launch.h"

constexpr unsigned ALL_LANES = 0xFFFFFFFFU;

static PKMI_DEVICE unsigned lane() { return threadIdx.x % PKMI_LANES; }

// The shuffle tells the compiler that the whole warp shares this, which moves loops on it to uniform registers.
static PKMI_DEVICE unsigned warp_in_block() { return __shfl_sync(ALL_LANES, threadIdx.x / PKMI_LANES, 0); }

static PKMI_DEVICE pkmi_u32 warp_min(pkmi_u32 value) {
#if __CUDA_ARCH__ >= 800
  return __reduce_min_sync(ALL_LANES, value);
#else
  for (int apart = 1; apart < PKMI_LANES; apart *= 2) value = min(value, __shfl_xor_sync(ALL_LANES, value, apart));
  return value;
#endif
}

// The sum over this lane and those below it.
static PKMI_DEVICE pkmi_u32 warp_running_sum(pkmi_u32 value) {
#pragma unroll
  for (unsigned apart = 1; apart < PKMI_LANES; apart *= 2) {
    pkmi_u32 below = __shfl_up_sync(ALL_LANES, value, apart);
    if (lane() >= apart) value += below;
  }
  return value;
}

static PKMI_DEVICE pkmi_u32 warp_sum(pkmi_u32 value) {
#if __CUDA_ARCH__ >= 800
  return __reduce_add_sync(ALL_LANES, value);
#else
  return __shfl_sync(ALL_LANES, warp_running_sum(value), PKMI_LANES - 1);
#endif
}

template <int MODE>
static PKMI_DEVICE pkm_wide shuffle_xor(pkm_wide word, int apart) {
  pkm_wide other = pkmi_lift(__shfl_xor_sync(ALL_LANES, word.hi, apart));
  if (MODE & PKMI_WIDE) other.lo = __shfl_xor_sync(ALL_LANES, word.lo, apart);
  return other;
}

// Adds one to counters[i], and returns its value before. One lane adds for all that share the counter.
template <class Count>
static PKMI_DEVICE Count count_up(Count *counters, Count i) {
  unsigned peers = __match_any_sync(__activemask(), i);
  unsigned below = __popc(peers & ~(ALL_LANES << lane()));
  Count before = below == 0 ? atomicAdd(&counters[i], (Count)__popc(peers)) : 0;
  return __shfl_sync(peers, before, __ffs((int)peers) - 1) + below;
}

#endif
