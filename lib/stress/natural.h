/* Natural numbers of any size that the oracle of sums can meet, with schoolbook arithmetic. */
#ifndef LIB_STRESS_NATURAL_H
#define LIB_STRESS_NATURAL_H

#include <math.h>
#include <stdint.h>

/* Only `length` need be set to make a zero. The square of a sum of 2^32 doubles has under 4,300 bits. */
typedef struct {
  int length;
  uint64_t limbs[72]; /* the lowest first; the last is not zero */
} natural;

static inline uint64_t limb_at(const natural *n, int k) { return k >= 0 && k < n->length ? n->limbs[k] : 0; }

/* Adds amount * 2^(64 k). The amount is at most (2^64 - 1)^2. */
static inline void add_at_limb(natural *n, int k, __uint128_t amount) {
  for (; amount; k++, amount >>= 64) {
    while (n->length <= k) n->limbs[n->length++] = 0;
    amount += n->limbs[k];
    n->limbs[k] = (uint64_t)amount;
  }
}

static inline void add_shifted(natural *n, uint64_t amount, int shift) {
  add_at_limb(n, shift / 64, (__uint128_t)amount << shift % 64);
}

/* Sets `product` to a times the number with these limbs. */
static inline void multiply(const natural *a, const uint64_t *limbs, int length, natural *product) {
  product->length = 0;
  for (int i = 0; i < a->length; i++) {
    for (int k = 0; k < length && a->limbs[i]; k++) add_at_limb(product, i + k, (__uint128_t)a->limbs[i] * limbs[k]);
  }
}

static inline int is_less(const natural *a, const natural *b) {
  int k = (a->length > b->length ? a->length : b->length) - 1;
  while (k > 0 && limb_at(a, k) == limb_at(b, k)) k--;
  return limb_at(a, k) < limb_at(b, k);
}

/* Takes b from a, which is no less. */
static inline void subtract(natural *a, const natural *b) {
  int borrow = 0;
  for (int k = 0; k < a->length; k++) {
    __uint128_t taken = (__uint128_t)limb_at(b, k) + (unsigned)borrow;
    borrow = a->limbs[k] < taken;
    a->limbs[k] -= (uint64_t)taken;
  }
  while (a->length > 0 && !a->limbs[a->length - 1]) a->length--;
}

/* n / divisor * 2^scale, cut to 64 bits, of which the last is set if any were lost. A long double holds that exactly,
 * and it rounds to a float or a double as the exact quotient would. */
static inline long double odd_quotient(const natural *n, uint64_t divisor, int scale) {
  if (!n->length) return 0;
  __uint128_t quotient = 0;
  uint64_t rest = 0;
  int k = n->length;
  while (!(quotient >> 64)) {
    __uint128_t dividend = (__uint128_t)rest << 64 | limb_at(n, --k);
    quotient = quotient << 64 | dividend / divisor;
    rest = (uint64_t)(dividend % divisor);
  }
  for (int i = 0; i < k; i++) rest |= n->limbs[i];
  int extra = 64 - __builtin_clzll((uint64_t)(quotient >> 64));
  rest |= (uint64_t)quotient << (64 - extra);
  return ldexpl((long double)((uint64_t)(quotient >> extra) | (rest != 0)), scale + 64 * k + extra);
}

#endif
