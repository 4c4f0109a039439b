/* The count reducer on the CPU. A thread counts in a small hash table of its own, so that threads do not fight over a
 * crowded cell. A tally goes to the shared table when another cell needs its entry, and at the tile's end. */
#include "lib/cpu/keyed.h"

enum { TALLY_BITS = 9 };

typedef struct {
  pkmi_u64 cell, count;
} tally;

static void send_tally(const pkmi_reducer *reducer, tally waiting) {
  if (waiting.count) __atomic_fetch_add(&reducer->counts[waiting.cell], waiting.count, __ATOMIC_RELAXED);
}

PKMI_INLINE void count_rows(pkm_type type, const pkmi_reducer *reducer, const pkmi_cpu_chunk *chunk,
                            tally *restrict tallies) {
  pkm_column values = {reducer->values.data, type};
  uint64_t features = reducer->features;
  for (unsigned feature = 0; feature < features; feature++) {
    for (unsigned i = 0; i < chunk->count; i++) {
      if (chunk->cells[i] == PKMI_NO_CELL) continue;
      if (!pkmi_is_counted(type, pkmi_raw_at(values, (chunk->first + i) * features + feature))) continue;
      pkmi_u64 cell = chunk->cells[i] * features + feature;
      tally *waiting = &tallies[cell * 0x9E3779B97F4A7C15ULL >> (64 - TALLY_BITS)];
      if (waiting->cell != cell) {
        __builtin_prefetch(&reducer->counts[cell], 1);
        send_tally(reducer, *waiting);
        *waiting = (tally){cell, 0};
      }
      waiting->count++;
    }
  }
}

void pkmi_count_tile(const pkmi_job *job, pkmi_cpu_chunk *chunk) {
  const pkmi_reducer *reducer = &job->reducer;
  tally tallies[1 << TALLY_BITS] = {{0, 0}};
  while (pkmi_read_chunk(&job->source, chunk)) {
    if (pkmi_type_has_nan(reducer->values.type)) {
      PKMI_WITH_TYPE(reducer->values.type, count_rows, reducer, chunk, tallies)
    } else {
      count_rows(PKM_NO_TYPE, reducer, chunk, tallies);
    }
  }
  for (size_t i = 0; i < 1 << TALLY_BITS; i++) send_tally(reducer, tallies[i]);
}
