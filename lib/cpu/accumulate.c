/* The accumulate reducer on the CPU. */
#include "lib/cpu/keyed.h"

void pkmi_accumulate_chunk(const pkmi_accumulator *accumulator, pkmi_u64 first_cell, const pkmi_cpu_chunk *chunk) {
  const pkmi_planes *planes = &accumulator->planes;
  pkm_type type = accumulator->values.type;
  pkmi_kind kind = pkmi_type_kind(type);
  unsigned features = accumulator->features;
  for (size_t i = 0; i < (size_t)chunk->count * features; i++) {
    pkmi_u64 cell = chunk->cells[i / features] * features + i % features - first_cell;
    if (chunk->cells[i / features] == PKMI_NO_CELL || cell >= planes->cells) continue;
    pkmi_u64 bits = pkmi_value_bits(type, pkmi_raw_at(accumulator->values, chunk->first * features + i));
    if (planes->counts && !pkmi_is_nan(kind, bits)) pkmi_add_word(chunk->is_alone, &planes->counts[cell], 1);
    pkmi_add_value(chunk->is_alone, planes, cell, kind, bits);
  }
}
