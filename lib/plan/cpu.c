#include "lib/plan/cpu.h"

enum {
  TILE_VALUES = 1 << 14,
  LEAST_SHARED_TILES = 8, /* fewer do not repay starting a thread */
};

pkmi_cpu_plan pkmi_plan_for_cpu(const pkmi_request *request, uint64_t most_threads) {
  uint64_t features = 0;
  for (unsigned i = 0; i < request->select_count; i++) features += request->selects[i].features;
  for (unsigned i = 0; i < request->accumulator_count; i++) features += request->accumulators[i].features;
  uint64_t tile_rows = pkmi_divide_up(TILE_VALUES, pkmi_larger(features, 1));
  uint64_t tiles = pkmi_divide_up(request->source.rows, tile_rows);
  pkmi_cpu_plan plan = {tile_rows, {tiles, 1}, most_threads == 1 || tiles < LEAST_SHARED_TILES};
  if (request->select_count == 0) return plan;
  /* A strategy that is asked for by name is used even by one thread. */
  const pkmi_reducer *first = request->selects;
  plan.order = pkmi_order_of(first, tiles);
  plan.is_alone &= !first->select.cas_loops && !first->select.locks;
  return plan;
}

size_t pkmi_cpu_scratch_bytes(const pkmi_request *request, uint64_t most_threads) {
  (void)request;
  (void)most_threads;
  return 0;
}
