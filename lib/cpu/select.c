/* The select reducer on the CPU. Threads share the table, as a GPU's do. */
#include "lib/cpu/keyed.h"

/* The halves of each row's word, for one feature. `lo` is written only for a wide table. */
typedef struct {
  pkmi_u64 hi[PKMI_CPU_CHUNK], lo[PKMI_CPU_CHUNK];
} chunk_words;

PKMI_INLINE void pack_as(int mode, pkm_type type, int op, size_t features, const void *data, uint64_t row, size_t count,
                         chunk_words *restrict words) {
  for (size_t i = 0; i < count; i++) {
    pkm_wide word = pkmi_word_of(mode, type, op, pkmi_read(pkmi_type_bytes(type), data, i * features), row + i);
    words->hi[i] = word.hi;
    if (mode & PKMI_WIDE) words->lo[i] = word.lo;
  }
}

/* A loop uses vectors only if its op is a constant. */
PKMI_INLINE void pack_adjacent(int mode, pkm_type type, int op, const void *data, uint64_t row, size_t count,
                               chunk_words *words) {
  switch (op) {
    case PKM_MIN: pack_as(mode, type, PKM_MIN, 1, data, row, count, words); break;
    case PKM_MAX: pack_as(mode, type, PKM_MAX, 1, data, row, count, words); break;
    case PKM_FIRST: pack_as(mode, type, PKM_FIRST, 1, data, row, count, words); break;
    case PKM_LAST: pack_as(mode, type, PKM_LAST, 1, data, row, count, words); break;
    default: pack_as(mode, type, op, 1, data, row, count, words); break;
  }
}

PKMI_INLINE void pack_common(int mode, pkm_type type, const pkmi_reducer *reducer, const void *data, uint64_t row,
                             size_t count, chunk_words *words) {
  if (reducer->features == 1) {
    pack_adjacent(mode, type, reducer->select.table.op, data, row, count, words);
  } else {
    pack_as(mode, type, reducer->select.table.op, reducer->features, data, row, count, words);
  }
}

/* The commonest types each get loops in which they are constants. */
PKMI_INLINE void pack_any(const pkmi_reducer *reducer, const void *data, uint64_t row, size_t count,
                          chunk_words *words) {
  const pkm_table *table = &reducer->select.table;
  if (table->type == PKM_F32 && !table->wide) {
    pack_common(PKMI_NARROW, PKM_F32, reducer, data, row, count, words);
  } else if (table->type == PKM_I32 && !table->wide) {
    pack_common(PKMI_NARROW, PKM_I32, reducer, data, row, count, words);
  } else if (table->type == PKM_F64) {
    pack_common(PKMI_WIDE, PKM_F64, reducer, data, row, count, words);
  } else if (table->type == PKM_I64) {
    pack_common(PKMI_WIDE, PKM_I64, reducer, data, row, count, words);
  } else {
    pack_as(pkmi_table_mode(table), table->type, table->op, reducer->features, data, row, count, words);
  }
}

PKMI_AT_EACH_LEVEL(pack_rows,
                   (const pkmi_reducer *reducer, const void *data, uint64_t row, size_t count, chunk_words *words),
                   pack_any, (reducer, data, row, count, words))

/* One feature of a chunk. */
typedef struct {
  const pkmi_reducer *reducer;
  const pkmi_cpu_chunk *chunk;
  unsigned feature;
  uint64_t first_row;        /* the chunk's, as its words number it */
  const void *values, *next; /* the feature's first in this chunk, and in the next */
} selection;

/* For one thread and one narrow word in a cell. */
static void store_rows(const selection *from) {
  pkm_word *slots = (pkm_word *)from->reducer->select.table.words + from->feature;
  const pkmi_u64 *cells = from->chunk->cells;
  pkmi_upcoming upcoming = from->chunk->upcoming;
  const void *next = from->next;
  chunk_words words;
  pack_rows(from->reducer, from->values, from->first_row, from->chunk->count, &words);
  for (size_t line = 0, count = from->chunk->count, features = from->reducer->features; line < count; line += 8) {
    pkmi_prefetch_upcoming(upcoming, next, line);
#pragma GCC unroll 8
    for (size_t k = 0; k < 8; k++) {
      size_t i = line + k;
      pkmi_prefetch_item(slots, cells[i + PKMI_PREFETCH_AHEAD] * features, sizeof *slots);
      if (__builtin_expect(cells[i] != PKMI_NO_CELL, 1))
        slots[cells[i] * features] = pkmi_smaller(slots[cells[i] * features], words.hi[i]);
    }
  }
}

/* Lists the rows that may beat their cell's last slot, and returns how many. A row's word has the upper half hi[i], or
 * with a `step` of 0, no less than hi[0]. */
PKMI_INLINE size_t look(int mode, const selection *from, const pkmi_u64 *hi, size_t step, uint16_t *survivors) {
  const pkmi_u64 *cells = from->chunk->cells;
  uint64_t n = from->reducer->select.table.n;
  const char *last = pkmi_slot(mode, from->reducer->select.table.words, from->feature * n + n - 1);
  const char *last_hi = last + (mode & PKMI_WIDE ? offsetof(pkm_wide, hi) : 0);
  uint64_t pitch = from->reducer->features * n * pkmi_word_bytes(mode);
  pkmi_upcoming upcoming = from->chunk->upcoming;
  const void *next = step ? from->next : cells;
  size_t found = 0;
  for (size_t line = 0, count = from->chunk->count; line < count; line += 8) {
    pkmi_prefetch_upcoming(upcoming, next, line);
#pragma GCC unroll 8
    for (size_t k = 0; k < 8; k++) {
      size_t i = line + k;
      pkmi_prefetch_item(last_hi, cells[i + PKMI_PREFETCH_AHEAD], pitch);
      if (__builtin_expect(cells[i] == PKMI_NO_CELL, 0)) continue;
      survivors[found] = (uint16_t)i;
      found += hi[i * step] <= pkmi_load_64(mode, (const pkmi_u64 *)(last_hi + cells[i] * pitch));
    }
  }
  return found;
}

/* Under first and last, no word of these rows has a smaller upper half. */
PKMI_INLINE pkmi_u64 best_of_rows(int mode, int op, uint64_t first, uint64_t count) {
  return pkmi_join(mode, op, 0, first + (pkmi_inverts(op) ? count - 1 : 0)).hi;
}

/* Most rows lose at a look. The rest are offered afterwards, so that no atomic stalls the looks. Under first and last,
 * the chunk's best row looks for them all, and the values are not read unless one survives. */
PKMI_INLINE void offer_rows(int mode, const selection *from) {
  const pkmi_select *select = &from->reducer->select;
  const pkmi_cpu_chunk *chunk = from->chunk;
  uint64_t features = from->reducer->features;
  uint64_t n = select->table.n;
  int op = select->table.op;
  uint16_t survivors[PKMI_CPU_CHUNK];
  size_t survivor_count = 0;
  chunk_words words;
  if (pkmi_by_row(op)) {
    pkmi_u64 best = best_of_rows(mode, op, from->first_row, chunk->count);
    survivor_count = look(mode, from, &best, 0, survivors);
    if (survivor_count == 0) return;
  }
  pack_rows(from->reducer, from->values, from->first_row, chunk->count, &words);
  if (!pkmi_by_row(op)) survivor_count = look(mode, from, words.hi, 1, survivors);
  /* Under last, later rows win: taking them first lets the others lose at a look. */
  for (size_t k = 0; k < survivor_count; k++) {
    /* NOLINTNEXTLINE(clang-analyzer-core.uninitialized.Assign): it takes a comparison to be more than 1 */
    unsigned i = survivors[op == PKM_LAST ? survivor_count - 1 - k : k];
    pkm_wide word = mode & PKMI_WIDE ? pkmi_halves(words.hi[i], words.lo[i]) : pkmi_lift(words.hi[i]);
    pkmi_u64 cell = chunk->cells[i] * features + from->feature;
    if (chunk->is_alone) {
      pkmi_offer_alone(mode, pkmi_slot(mode, select->table.words, cell * n), (unsigned)n, word);
    } else {
      pkmi_offer_to_cell(mode, select->locks != NULL, select, cell, word);
    }
  }
}

/* Slots only fall, so what was known stays true. A tile reads on for no longer than its looks would take. */
int pkmi_is_settled(const pkmi_source *source, const pkmi_reducer *reducer, const pkmi_cpu_chunk *tile,
                    pkmi_settled *known) {
  const pkm_table *table = &reducer->select.table;
  uint64_t rows = tile->tile_end - tile->first;
  if (!pkmi_by_row(table->op) || rows == 0 || source->rows * reducer->features < reducer->cells) return 0;
  int mode = pkmi_table_mode(table);
  pkmi_u64 best = best_of_rows(mode, table->op, source->first_row + tile->first, rows);
  pkmi_u64 end = pkmi_smaller(reducer->cells, known->cells + 4 * rows * reducer->features);
  pkmi_settled now = *known;
  for (; now.cells < end; now.cells++) {
    const pkmi_u64 *last = pkmi_slot(mode, table->words, (now.cells + 1) * table->n - 1);
    pkmi_u64 hi = pkmi_load_64(mode, last + (mode & PKMI_WIDE ? offsetof(pkm_wide, hi) / 8 : 0));
    if (hi >= best) break;
    now.worst = pkmi_larger(now.worst, hi);
  }
  *known = now;
  return now.cells == reducer->cells && now.worst < best;
}

void pkmi_select_chunk(const pkmi_source *source, const pkmi_reducer *reducer, const pkmi_cpu_chunk *chunk) {
  const pkm_table *table = &reducer->select.table;
  /* With few rows for each cell, so many win that looking first does not pay. Under first and last, only one does. */
  int many_win = source->rows * reducer->features / (pkmi_by_row(table->op) ? 2 : 16) < reducer->cells;
  for (unsigned feature = 0; feature < reducer->features && reducer->cells; feature++) {
    uint64_t first = chunk->first * reducer->features + feature;
    selection from = {reducer,
                      chunk,
                      feature,
                      source->first_row + chunk->first,
                      pkmi_address_in(reducer->values, first),
                      pkmi_address_in(reducer->values, first + (uint64_t)chunk->count * reducer->features)};
    if (table->wide) {
      offer_rows(PKMI_WIDE, &from);
    } else if (chunk->is_alone && table->n == 1 && many_win) {
      store_rows(&from);
    } else {
      offer_rows(PKMI_NARROW, &from);
    }
  }
}
