/* Counts on several threads with no workspace. A thread counts in a small hash table of its own, so that threads do
 * not fight over a crowded cell. A tally goes to the shared table when another cell needs its entry. */
#include "lib/cpu/keyed.h"

static void send_tally(const pkmi_tallies *tallies, size_t entry) {
  if (tallies->entries[entry].count) pkmi_add_64(tallies->entries[entry].word, tallies->entries[entry].count);
}

PKMI_INLINE void tally_rows(pkm_type type, const pkmi_cpu_sums *to, const pkmi_cpu_chunk *chunk,
                            pkmi_tallies *restrict tallies) {
  pkm_column values = {to->values.data, type};
  pkmi_u64 *counts = to->planes.counts;
  uint64_t features = to->features;
  for (unsigned feature = 0; feature < features; feature++) {
    for (unsigned i = 0; i < chunk->count; i++) {
      pkmi_u64 bits = pkmi_value_bits(type, pkmi_raw_at(values, (chunk->first + i) * features + feature));
      if (chunk->cells[i] == PKMI_NO_CELL || pkmi_is_nan(pkmi_type_kind(type), bits)) continue;
      pkmi_u64 cell = chunk->cells[i] * features + feature;
      /* Adjacent cells have different entries, so a small table fits whole. */
      size_t entry = (cell + ((cell >> PKMI_TALLY_SHIFT) * 0x9E3779B97F4A7C15ULL >> 32)) % (1 << PKMI_TALLY_SHIFT);
      if (tallies->entries[entry].word != &counts[cell]) {
        __builtin_prefetch(&counts[cell], 1);
        send_tally(tallies, entry);
        tallies->entries[entry].word = &counts[cell];
        tallies->entries[entry].count = 0;
      }
      tallies->entries[entry].count++;
    }
  }
}

void pkmi_tally_chunk(const pkmi_cpu_sums *to, const pkmi_cpu_chunk *chunk, pkmi_tallies *tallies) {
  if (to->values.type == PKM_NO_TYPE) {
    tally_rows(PKM_NO_TYPE, to, chunk, tallies);
  } else {
    PKMI_WITH_TYPE(to->values.type, tally_rows, to, chunk, tallies)
  }
}

void pkmi_send_tallies(const pkmi_tallies *tallies) {
  for (size_t entry = 0; entry < 1 << PKMI_TALLY_SHIFT; entry++) send_tally(tallies, entry);
}
