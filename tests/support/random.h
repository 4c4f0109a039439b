/* Seeded random numbers (SplitMix64). */
#ifndef TESTS_SUPPORT_RANDOM_H
#define TESTS_SUPPORT_RANDOM_H

#include <stdint.h>

static inline uint64_t next_random(uint64_t *seed) {
  uint64_t x = *seed += 0x9E3779B97F4A7C15ULL;
  x = (x ^ x >> 30) * 0xBF58476D1CE4E5B9ULL;
  x = (x ^ x >> 27) * 0x94D049BB133111EBULL;
  return x ^ x >> 31;
}

static inline uint64_t below(uint64_t *seed, uint64_t limit) { return limit ? next_random(seed) % limit : 0; }

/* From 1 to 2^bits, with every magnitude equally likely. */
static inline uint64_t any_size(uint64_t *seed, uint64_t bits) { return 1 + below(seed, 2ULL << below(seed, bits)); }

#endif
