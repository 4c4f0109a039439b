/* Reads a source on the CPU. The commonest types each get a loop in which they are constants, and the others share one
 * that branches on every row. */
#include "lib/cpu/keyed.h"

PKMI_INLINE void read_rows(const pkmi_source *source, pkmi_cpu_chunk *chunk) {
  pkmi_report found = {0, 0};
  uint64_t first = chunk->first;
  for (size_t i = 0, count = chunk->count; i < count; i++)
    chunk->cells[i] = pkmi_cell_of_row(source, first + i, &found);
  pkmi_report_out_of_range(source, found);
}

/* These two overwrite fields of a copy with the values that they have, which tells the compiler what those are.
 *
 * Most chunks of indices are all in range, which a loop without a branch can tell. */
PKMI_INLINE void read_indices(pkm_type type, pkmi_source source, pkmi_cpu_chunk *restrict chunk) {
  source.kind = PKM_BY_INDEX;
  source.index.type = type;
  pkmi_u64 signs = source.valid ? PKMI_SIGN : 0;
  for (size_t i = 0, count = source.valid ? 0 : chunk->count, first = chunk->first; i < count; i++) {
    pkmi_u64 index = chunk->cells[i] = pkmi_integer(type, pkmi_raw_at(source.index, first + i));
    signs |= index | (source.index_limit - 1 - index);
  }
  if (signs & PKMI_SIGN) read_rows(&source, chunk);
}

PKMI_INLINE void read_points(pkm_type x_type, pkm_type y_type, pkmi_source source, pkmi_cpu_chunk *chunk) {
  source.kind = PKM_BY_PIXEL;
  source.x.column.type = x_type;
  source.y.column.type = y_type;
  source.x.axis.scale = source.y.axis.scale = PKM_LINEAR;
  if (source.valid || source.index.type != PKM_NO_TYPE) {
    read_rows(&source, chunk);
    return;
  }
  source.index_limit = 1; /* with no mask and no categories, only the axes are left */
  read_rows(&source, chunk);
}

/* Offsets are searched for a tile's first row, and walked from there. */
static void walk_offsets(pkmi_source source, int starts_tile, pkmi_cpu_chunk *chunk) {
  pkmi_u64 reached =
      starts_tile ? pkmi_offsets_reached(&source, chunk->first, 0, source.index_limit + 1) : chunk->reached;
  pkmi_u64 first = source.first_row + chunk->first;
  size_t count = chunk->count;
  for (size_t i = 0;; reached++) {
    size_t end = reached > source.index_limit ? count : pkmi_smaller(pkmi_offset_at(&source, reached) - first, count);
    for (; i < end; i++) chunk->cells[i] = reached > source.index_limit ? PKMI_NO_CELL : reached - 1;
    if (i == count) break;
  }
  chunk->reached = reached;
  for (size_t i = 0; i < count && source.valid; i++)
    chunk->cells[i] |= source.valid[chunk->first + i] ? 0 : PKMI_NO_CELL;
}

static int has_linear_points(const pkmi_source *source, pkm_type x_type, pkm_type y_type) {
  return source->x.column.type == x_type && source->y.column.type == y_type && source->x.axis.scale == PKM_LINEAR &&
         source->y.axis.scale == PKM_LINEAR;
}

int pkmi_read_chunk(const pkmi_source *source, pkmi_cpu_chunk *chunk) {
  int starts_tile = chunk->count == 0;
  chunk->first += chunk->count;
  chunk->count = (unsigned)pkmi_smaller(PKMI_CPU_CHUNK, chunk->tile_end - chunk->first);
  if (chunk->count == 0) return 0;
  pkm_column streamed = source->kind == PKM_BY_PIXEL ? source->x.column : source->index;
  chunk->upcoming = chunk->cells;
  if (source->kind != PKM_BY_OFFSETS)
    chunk->upcoming = (const char *)streamed.data + (chunk->first + chunk->count) * pkmi_type_bytes(streamed.type);
  if (source->kind == PKM_BY_INDEX) {
    PKMI_WITH_TYPE(source->index.type, read_indices, *source, chunk)
  } else if (source->kind == PKM_BY_OFFSETS) {
    walk_offsets(*source, starts_tile, chunk);
  } else if (has_linear_points(source, PKM_F32, PKM_F32)) {
    read_points(PKM_F32, PKM_F32, *source, chunk);
  } else if (has_linear_points(source, PKM_F64, PKM_F64)) {
    read_points(PKM_F64, PKM_F64, *source, chunk);
  } else if (has_linear_points(source, PKM_F32, PKM_F64)) {
    read_points(PKM_F32, PKM_F64, *source, chunk);
  } else if (has_linear_points(source, PKM_F64, PKM_F32)) {
    read_points(PKM_F64, PKM_F32, *source, chunk);
  } else {
    pkmi_source copy = *source; /* which no store can alias */
    read_rows(&copy, chunk);
  }
  pkmi_end_chunk(chunk->cells, chunk->count);
  return 1;
}
