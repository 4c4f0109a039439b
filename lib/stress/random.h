/* Seeded random numbers, for the host and the GPU. A generator's state is a counter, so any number is a good seed. */
#ifndef LIB_STRESS_RANDOM_H
#define LIB_STRESS_RANDOM_H

#include <stdint.h>

#include "lib/include/packmin/detail/target.h"

#define LENGTH(array) (sizeof(array) / sizeof((array)[0]))

PKMI_INLINE uint64_t at_most(uint64_t value, uint64_t limit) { return value < limit ? value : limit; }

PKMI_INLINE uint64_t at_least(uint64_t value, uint64_t limit) { return value > limit ? value : limit; }

/* Hashes two numbers into one, with MurmurHash3's constants. */
PKMI_INLINE uint64_t mix(uint64_t a, uint64_t b) {
  uint64_t x = a + 0xC4CEB9FE1A85EC53ULL * (b + 1);
  for (int pass = 0; pass < 2; pass++) x = (x ^ x >> 33) * 0xFF51AFD7ED558CCDULL;
  return x ^ x >> 33;
}

PKMI_INLINE uint64_t draw(uint64_t *state) { return mix(0, ++*state); }

/* From 0 to limit - 1, for a limit of up to 2^32. */
PKMI_INLINE uint32_t draw_below(uint64_t *state, uint64_t limit) {
  return (uint32_t)((draw(state) >> 32) * limit >> 32);
}

PKMI_INLINE int one_in(uint64_t *state, uint32_t odds) { return draw_below(state, odds) == 0; }

/* From low to high, both at least 1, with every doubling as likely as the next: the chance of k falls as 1 / k. */
PKMI_INLINE uint32_t draw_scale(uint64_t *state, uint64_t low, uint64_t high) {
  unsigned doublings = 0;
  while (low << (doublings + 1) <= high) doublings++;
  uint64_t from = low << draw_below(state, doublings + 1);
  return (uint32_t)from + draw_below(state, at_most(from, high - from + 1));
}

#endif
