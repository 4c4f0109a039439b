/* Three sums of floats that look right and are not, which the stress tester must catch on the CPU and the GPU. */
#ifndef TESTS_STRESS_WRONG_SUMS_H
#define TESTS_STRESS_WRONG_SUMS_H

#include "tests/stress/widening.h"
/* After widening.h, which may delay the header's atomics. */
#include "tests/stress/known_bugs.h"

/* Right on one thread. But the word may come near its limit between the look and the addition. */
PKMI_INLINE void carry_if_a_look_expects_it(pkm_sum_f32 *sum, float value) {
  pkmi_format format = pkmi_format_of(PKMI_F32);
  pkmi_u64 bits = pkmi_from_f32(value) >> 32;
  if ((bits & pkmi_infinity(format)) == pkmi_infinity(format)) {
    pkm_add_f32(sum, value);
    return;
  }
  pkmi_addend addend = pkmi_split(format, bits);
  pkmi_u64 *word = &sum->pkmi_digits[addend.digit];
  pkmi_u64 seen = pkm_load(word);
  pkmi_u64 before = pkmi_add_64(word, addend.low);
  if (pkmi_overflow(seen, addend.low)) pkmi_add_64(word + 2, pkmi_overflow(before, addend.low));
}

/* Takes the rows in pairs, and keeps the second within the batch. So the last of an odd number is added twice. */
PKMI_INLINE void add_clamped_pair(const pkm_stress_batch *batch, uint64_t first) {
  for (uint64_t i = first; i < first + 2; i++) {
    uint64_t row = at_most(i, batch->count - 1);
    pkm_add_f32((pkm_sum_f32 *)batch->table + batch->cell[row], ((const float *)batch->value)[row]);
  }
}

/* Loses no update, but rounds each, so the total depends on their order. */
PKMI_INLINE void add_float_atomically(float *total, float value) {
#ifdef __CUDA_ARCH__
  atomicAdd(total, value);
#else
  float seen, sum;
  __atomic_load(total, &seen, __ATOMIC_RELAXED);
  do {
    sum = seen + value;
  } while (!__atomic_compare_exchange(total, &seen, &sum, 0, __ATOMIC_RELAXED, __ATOMIC_RELAXED));
#endif
}

PKMI_INLINE void add_badly(known_bug bug, const pkm_stress_batch *batch, uint64_t i) {
  float value = ((const float *)batch->value)[i];
  if (bug == LOST_CARRY) carry_if_a_look_expects_it((pkm_sum_f32 *)batch->table + batch->cell[i], value);
  if (bug == REPEATED_ROW && i % 2 == 0) add_clamped_pair(batch, i);
  if (bug == FLOAT_ATOMIC_ADD) add_float_atomically((float *)batch->table + batch->cell[i], value);
}

#endif
