/* One CPU thread's share of a stress batch, added through <packmin.h>, directly or through a table of its own. */
#include "lib/stress/adds.h"

void stress_add_on_cpu(const pkm_stress_batch *batch) {
  const stress_call *call = batch->user;
  pkm_type type = call->table.type;
  pkmi_u64 own[SHARED_BYTES / sizeof(pkmi_u64)] = {0};
  uint64_t seed = call->delay_seed ? mix(call->delay_seed, batch->row[0]) : 0;
  start_delays(call->shared ? 0 : seed);
  for (uint64_t i = 0; i < batch->count; i++) add_row(type, call->shared ? own : batch->table, batch, i);
  if (!call->shared) return;
  start_delays(seed);
  for (uint64_t cell = 0; cell < batch->cells; cell++) merge_cell(type, batch->table, own, cell);
}
