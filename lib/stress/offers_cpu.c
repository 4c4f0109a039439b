#include "lib/stress/offers.h"
/* Only now: offers.h must be the first to include Packmin's header. */
#include "lib/stress/matrix.h"

void stress_offer_on_cpu(const pkm_stress_batch *batch) {
  const stress_call *call = batch->user;
  unsigned long long busy = 0;
  start_delays(call->delay_seed ? mix(call->delay_seed, batch->row[0]) : 0);
  for (uint64_t i = 0; i < batch->count; i++) {
    busy += settle(call, batch->table, call->context.workspace, batch->cell[i], pack_row(&call->table, batch, i));
  }
  if (busy) __atomic_fetch_add(call->busy, busy, __ATOMIC_RELAXED);
}
