#include "lib/plan/cpu.h"

enum {
  TILE_VALUES = 1 << 14,
  THREAD_TILES = 4,             /* fewer do not repay starting a thread */
  VALUES_FOR_A_COPY = 2,        /* for each of its words: they repay clearing and merging it */
  VALUES_FOR_LONG_SUMS = 4,     /* likewise */
  LEAST_TALLYING_THREADS = 3,   /* two are slower than one that adds to the table itself */
  MOST_SCRATCH_BYTES = 23 << 20 /* with a one-shot call's spare planes, under 64 MiB */
};

static uint64_t features_of(const pkmi_request *request) {
  uint64_t features = 0;
  for (unsigned i = 0; i < request->select_count; i++) features += request->selects[i].features;
  for (unsigned i = 0; i < request->accumulator_count; i++) features += request->accumulators[i].features;
  return pkmi_larger(features, 1);
}

static uint64_t tile_rows_of(const pkmi_request *request) { return pkmi_divide_up(TILE_VALUES, features_of(request)); }

static uint64_t tiles_of(const pkmi_request *request) {
  return pkmi_divide_up(request->source.rows, tile_rows_of(request));
}

static unsigned threads_for(uint64_t tiles, uint64_t most_threads) {
  return (unsigned)pkmi_smaller(pkmi_larger(tiles / THREAD_TILES, 1),
                                pkmi_smaller(most_threads, PKMI_MOST_CPU_THREADS));
}

int pkmi_is_small_for_cpu(const pkmi_request *request) { return threads_for(tiles_of(request), 2) == 1; }

/* Copies are far enough apart that no prefetcher takes another thread's lines. */
static uint64_t with_gap(uint64_t words) { return pkmi_round_up(words, 16) + 512; }

static void choose_sharing(const pkmi_request *request, size_t scratch_bytes, pkmi_cpu_plan *plan) {
  for (unsigned i = 0; i < request->accumulator_count; i++)
    plan->copy_words += pkmi_plane_count(&request->accumulators[i].planes) * request->accumulators[i].planes.cells;
  plan->copy_words = with_gap(plan->copy_words);
  uint64_t repaid = pkmi_smaller(plan->order.count, UINT32_MAX) * (TILE_VALUES / VALUES_FOR_A_COPY);
  uint64_t copies = 1 + pkmi_smaller(scratch_bytes / sizeof(pkmi_u64), repaid) / plan->copy_words;
  uint64_t round_tiles = scratch_bytes / sizeof(pkmi_sorted_chunk) / pkmi_divide_up(plan->tile_rows, PKMI_CPU_CHUNK);
  if (copies >= plan->threads) return;
  if (request->source.kind == PKM_BY_OFFSETS) {
    plan->sharing = PKMI_CPU_WHOLE_CELLS;
  } else if (scratch_bytes == 0 && plan->threads >= LEAST_TALLYING_THREADS) {
    plan->sharing = PKMI_CPU_TALLIES;
  } else if (2 * copies > plan->threads || round_tiles < plan->threads) {
    plan->threads = (unsigned)copies; /* an exchange is twice the work */
  } else {
    plan->sharing = PKMI_CPU_EXCHANGE;
    plan->round_tiles = pkmi_divide_up(plan->order.count, pkmi_divide_up(plan->order.count, round_tiles));
  }
}

static uint64_t long_words_of(const pkmi_request *request, const pkmi_accumulator *accumulator, uint64_t threads) {
  uint64_t words = with_gap(pkmi_long_sums_words(pkmi_smaller(accumulator->planes.cells, MOST_SCRATCH_BYTES)));
  int is_repaid = request->source.rows * accumulator->features / VALUES_FOR_LONG_SUMS >= words * threads;
  return accumulator->values.type == PKM_F64 && is_repaid ? words : 0;
}

static void choose_long_sums(const pkmi_request *request, size_t scratch_bytes, pkmi_cpu_plan *plan) {
  uint64_t room = (scratch_bytes / sizeof(pkmi_u64) - (plan->threads - 1) * plan->copy_words) / plan->threads;
  for (unsigned i = 0; i < request->accumulator_count; i++) {
    uint64_t words = long_words_of(request, &request->accumulators[i], plan->threads);
    if (!words || !request->accumulators[i].planes.digits || plan->long_words + words > room) continue;
    plan->long_sums |= 1U << i;
    plan->long_words += words;
  }
}

pkmi_cpu_plan pkmi_plan_for_cpu(const pkmi_request *request, uint64_t most_threads, size_t scratch_bytes) {
  uint64_t tiles = tiles_of(request);
  pkmi_cpu_plan plan = {.tile_rows = tile_rows_of(request),
                        .order = {tiles, 1},
                        .threads = threads_for(tiles, most_threads),
                        .round_tiles = tiles};
  if (request->accumulator_count && plan.threads > 1) choose_sharing(request, scratch_bytes, &plan);
  if (plan.sharing == PKMI_CPU_COPIES) choose_long_sums(request, scratch_bytes, &plan);
  plan.is_alone = plan.threads == 1;
  if (request->select_count == 0) return plan;
  /* A strategy that is asked for by name is used even by one thread. */
  const pkmi_reducer *first = request->selects;
  plan.order = pkmi_order_of(first, tiles);
  plan.is_alone &= !first->select.cas_loops && !first->select.locks;
  return plan;
}

size_t pkmi_cpu_scratch_bytes(const pkmi_request *request, uint64_t most_threads) {
  if (request->accumulator_count == 0 || pkmi_is_small_for_cpu(request)) return 0;
  uint64_t tiles = pkmi_smaller(tiles_of(request), MOST_SCRATCH_BYTES);
  uint64_t threads = threads_for(tiles, most_threads ? most_threads : PKMI_MOST_CPU_THREADS);
  uint64_t words = 0;
  for (unsigned i = 0; i < request->accumulator_count; i++) {
    const pkmi_accumulator *accumulator = &request->accumulators[i];
    uint64_t most_planes = 2 + 3 * pkmi_whole_window(pkmi_type_kind(accumulator->values.type)).count;
    uint64_t planes = accumulator->totals_count ? most_planes : pkmi_plane_count(&accumulator->planes);
    words += (threads - 1) * with_gap(pkmi_smaller(accumulator->planes.cells, MOST_SCRATCH_BYTES) * planes) +
             threads * with_gap(long_words_of(request, accumulator, 1));
  }
  uint64_t all_sorted = tiles * (TILE_VALUES / PKMI_CPU_CHUNK) * sizeof(pkmi_sorted_chunk);
  return pkmi_smaller(pkmi_smaller(words * sizeof(pkmi_u64), all_sorted), MOST_SCRATCH_BYTES);
}
