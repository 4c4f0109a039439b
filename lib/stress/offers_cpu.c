/* One CPU thread's share of a stress batch, offered row by row through <packmin.h>. */
#include "lib/stress/offers.h"

void stress_offer_on_cpu(const pkm_stress_batch *batch) {
  const stress_call *call = batch->user;
  unsigned long long busy = 0;
  start_delays(call->delay_seed ? mix(call->delay_seed, batch->row[0]) : 0);
  for (uint64_t i = 0; i < batch->count; i++) {
    pkm_wide word = pack_row(&call->table, batch, i);
    busy += offer_until_done(call, batch->table, call->context.workspace, batch->cell[i], word);
  }
  if (busy) __atomic_fetch_add(call->busy, busy, __ATOMIC_RELAXED);
}
