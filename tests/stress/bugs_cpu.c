/* Runs one of the deliberately wrong reductions over a CPU thread's share of a batch. */
#include "tests/stress/wrong_reductions.h"

void reduce_badly_on_cpu(const pkm_stress_batch *batch) {
  static uint64_t calls;
  start_delays(mix(batch->row[0], __atomic_fetch_add(&calls, 1, __ATOMIC_RELAXED)));
  for (uint64_t i = 0; i < batch->count; i++) reduce_badly(*(const known_bug *)batch->user, batch, i);
}
