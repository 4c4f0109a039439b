/* The select reducer on the CPU. Threads share the table, as a GPU's do. */
#include "lib/cpu/keyed.h"

/* The halves of each row's word, for one feature. `lo` is written only for a wide table. */
typedef struct {
  pkmi_u64 hi[PKMI_CPU_CHUNK], lo[PKMI_CPU_CHUNK];
} chunk_words;

PKMI_INLINE void pack_as(int mode, pkm_type type, const pkmi_reducer *reducer, uint64_t first_row,
                         const pkmi_cpu_chunk *chunk, unsigned feature, chunk_words *restrict words) {
  pkm_column values = {reducer->values.data, type};
  size_t features = reducer->features;
  int op = reducer->select.table.op;
  uint64_t first = chunk->first;
  uint64_t row = first_row + first;
  for (size_t i = 0, count = chunk->count; i < count; i++) {
    pkm_wide word = pkmi_word_of(mode, type, op, pkmi_raw_at(values, (first + i) * features + feature), row + i);
    words->hi[i] = word.hi;
    if (mode & PKMI_WIDE) words->lo[i] = word.lo;
  }
}

/* The commonest types each get a loop in which they are constants. Inlined, these would take the registers
 * of the loops that follow. */
static __attribute__((noinline)) void pack_rows(const pkmi_reducer *reducer, uint64_t first_row,
                                                const pkmi_cpu_chunk *chunk, unsigned feature, chunk_words *words) {
  const pkm_table *table = &reducer->select.table;
  if (table->type == PKM_F32 && !table->wide) {
    pack_as(PKMI_NARROW, PKM_F32, reducer, first_row, chunk, feature, words);
  } else if (table->type == PKM_I32 && !table->wide) {
    pack_as(PKMI_NARROW, PKM_I32, reducer, first_row, chunk, feature, words);
  } else if (table->type == PKM_F64) {
    pack_as(PKMI_WIDE, PKM_F64, reducer, first_row, chunk, feature, words);
  } else if (table->type == PKM_I64) {
    pack_as(PKMI_WIDE, PKM_I64, reducer, first_row, chunk, feature, words);
  } else {
    pack_as(pkmi_table_mode(table), table->type, reducer, first_row, chunk, feature, words);
  }
}

/* For one thread and one narrow word in a cell. */
static void store_rows(const pkmi_reducer *reducer, const pkmi_cpu_chunk *chunk, unsigned feature,
                       const chunk_words *words) {
  pkm_word *slots = (pkm_word *)reducer->select.table.words + feature;
  const pkmi_u64 *cells = chunk->cells;
  for (size_t i = 0, count = chunk->count, features = reducer->features; i < count; i++) {
    pkmi_u64 ahead = cells[i + PKMI_PREFETCH_AHEAD];
    if (ahead != PKMI_NO_CELL) __builtin_prefetch(slots + ahead * features);
    if (cells[i] != PKMI_NO_CELL) slots[cells[i] * features] = pkmi_smaller(slots[cells[i] * features], words->hi[i]);
  }
}

/* Most rows lose at a look. The rest are offered afterwards, so that no atomic stalls the looks. */
PKMI_INLINE void offer_rows(int mode, const pkmi_reducer *reducer, const pkmi_cpu_chunk *chunk, unsigned feature,
                            const chunk_words *words) {
  const pkmi_select *select = &reducer->select;
  const pkmi_u64 *cells = chunk->cells;
  uint64_t features = reducer->features;
  uint64_t n = select->table.n;
  char *last = pkmi_slot(mode, select->table.words, feature * n + n - 1);
  const char *last_hi = last + (mode & PKMI_WIDE ? offsetof(pkm_wide, hi) : 0);
  uint64_t pitch = features * n * pkmi_word_bytes(mode);
  uint16_t survivors[PKMI_CPU_CHUNK];
  unsigned survivor_count = 0;
  for (unsigned i = 0, count = chunk->count; i < count; i++) {
    pkmi_u64 ahead = cells[i + PKMI_PREFETCH_AHEAD];
    if (ahead != PKMI_NO_CELL) __builtin_prefetch(last + ahead * pitch);
    if (cells[i] == PKMI_NO_CELL) continue;
    survivors[survivor_count] = (uint16_t)i;
    survivor_count += words->hi[i] <= pkmi_load_64(mode, (const pkmi_u64 *)(last_hi + cells[i] * pitch));
  }
  /* Under last, later rows win: taking them first lets the others lose at a look. */
  for (unsigned k = 0; k < survivor_count; k++) {
    /* NOLINTNEXTLINE(clang-analyzer-core.uninitialized.Assign): it takes a comparison to be more than 1 */
    unsigned i = survivors[select->table.op == PKM_LAST ? survivor_count - 1 - k : k];
    pkm_wide word = mode & PKMI_WIDE ? pkmi_halves(words->hi[i], words->lo[i]) : pkmi_lift(words->hi[i]);
    pkmi_u64 cell = cells[i] * features + feature;
    if (chunk->is_alone) {
      pkmi_offer_alone(mode, pkmi_slot(mode, select->table.words, cell * n), (unsigned)n, word);
    } else {
      pkmi_offer_to_cell(mode, select->locks != NULL, select, cell, word);
    }
  }
}

void pkmi_select_chunk(const pkmi_source *source, const pkmi_reducer *reducer, const pkmi_cpu_chunk *chunk) {
  const pkm_table *table = &reducer->select.table;
  /* With few rows for each cell, so many win that looking first does not pay. */
  int many_win = source->rows * reducer->features / 16 < reducer->cells;
  chunk_words words;
  for (unsigned feature = 0; feature < reducer->features && reducer->cells; feature++) {
    pack_rows(reducer, source->first_row, chunk, feature, &words);
    if (table->wide) {
      offer_rows(PKMI_WIDE, reducer, chunk, feature, &words);
    } else if (chunk->is_alone && table->n == 1 && many_win) {
      store_rows(reducer, chunk, feature, &words);
    } else {
      offer_rows(PKMI_NARROW, reducer, chunk, feature, &words);
    }
  }
}
