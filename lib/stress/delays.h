/* Random delays before the header's atomic operations, which hold its race windows open. Include this before
 * <packmin.h>: the code above the atomics layer is then the code that ships, calling these wrappers. */
#ifndef LIB_STRESS_DELAYS_H
#define LIB_STRESS_DELAYS_H

#ifdef PACKMIN_SLOT_H
#error "include delays.h before any of Packmin's headers"
#endif

#include <time.h>

#include "lib/include/packmin/detail/atomics.h"
#include "lib/stress/random.h"

#ifdef __CUDACC__

static __shared__ uint32_t block_delay_seed; /* NOLINT(bugprone-dynamic-static-initializers) */

/* Every thread of a block calls it, before any offer. A seed of 0 turns delays off. */
static __device__ __forceinline__ void start_delays(uint32_t seed) {
  if (threadIdx.x == 0) block_delay_seed = seed;
  __syncthreads();
}

/* Each lane decides for itself, so that warps also diverge. */
PKMI_INLINE void delay(void) {
#ifdef __CUDA_ARCH__
  if (!block_delay_seed) return;
  uint64_t chance = mix((uint64_t)clock64(), block_delay_seed + threadIdx.x);
  if (chance % 16 == 0) __nanosleep((unsigned)(chance >> 53));
#endif
}

#else

static _Thread_local struct {
  uint64_t state;
  uint32_t odds, left;
} delays;

/* Even the shortest sleep yields the core, so threads interleave when they share one. */
static inline void sleep_briefly(void) { nanosleep(&(struct timespec){.tv_nsec = 1}, NULL); }

/* Every thread calls it, before any offer. Sleeps are slow, so a thread gets 8; `odds` sets how far apart they are. */
static inline void start_delays(uint64_t seed) {
  delays.state = seed;
  delays.odds = draw_scale(&delays.state, 2, 64);
  delays.left = seed ? 8 : 0;
}

static inline void delay(void) {
  if (!delays.left || !one_in(&delays.state, delays.odds)) return;
  delays.left--;
  sleep_briefly();
}

#endif

/* Between a look and its update, between the halves of a wide look, and while a lock is held. */
#define pkmi_load_acquire_64(...) (delay(), pkmi_load_acquire_64(__VA_ARGS__))
#define pkmi_min_64(...) (delay(), pkmi_min_64(__VA_ARGS__))
#define pkmi_cas_64(...) (delay(), pkmi_cas_64(__VA_ARGS__))
#define pkmi_cas_128(...) (delay(), pkmi_cas_128(__VA_ARGS__))
#define pkmi_cas_acquire_32(...) (delay(), pkmi_cas_acquire_32(__VA_ARGS__))
#define pkmi_store_64(...) (delay(), pkmi_store_64(__VA_ARGS__))
#define pkmi_store_128(...) (delay(), pkmi_store_128(__VA_ARGS__))
#define pkmi_store_release_32(...) (delay(), pkmi_store_release_32(__VA_ARGS__))
#define pkmi_store_release_64(...) (delay(), pkmi_store_release_64(__VA_ARGS__))

/* Between an addition and its carry, between the halves of a word in shared memory, and before a sum's flags. */
#define pkmi_add_32(...) (delay(), pkmi_add_32(__VA_ARGS__))
#define pkmi_add_64(...) (delay(), pkmi_add_64(__VA_ARGS__))
#define pkmi_set_flags(...) (delay(), pkmi_set_flags(__VA_ARGS__))

#endif
