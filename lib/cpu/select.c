/* The select reducer on the CPU. Threads share the table, as a GPU's do. */
#include "lib/cpu/keyed.h"

/* The halves of each row's word for one feature. With `mode` and `type` as constants, the compiler vectorises it. */
PKMI_INLINE void pack_rows(int mode, pkm_type type, const pkmi_job *job, const pkmi_cpu_chunk *chunk, unsigned feature,
                           pkmi_u64 *restrict hi, pkmi_u64 *restrict lo) {
  pkm_column values = {job->reducer.values.data, type};
  size_t features = job->reducer.features;
  int op = job->reducer.select.table.op;
  uint64_t first = chunk->first;
  uint64_t row = job->source.first_row + first;
  for (size_t i = 0, count = chunk->count; i < count; i++) {
    pkm_wide word = pkmi_word_of(mode, type, op, pkmi_raw_at(values, (first + i) * features + feature), row + i);
    hi[i] = word.hi;
    if (mode & PKMI_WIDE) lo[i] = word.lo;
  }
}

/* Most rows lose at a look. The rest are offered afterwards, so that no atomic stalls the looks. */
PKMI_INLINE void offer_rows(int mode, pkm_type type, const pkmi_job *job, const pkmi_cpu_chunk *chunk,
                            unsigned feature) {
  pkmi_u64 hi[PKMI_CPU_CHUNK];
  pkmi_u64 lo[PKMI_CPU_CHUNK];
  pack_rows(mode, type, job, chunk, feature, hi, lo);

  const pkmi_select *select = &job->reducer.select;
  const pkmi_u64 *cells = chunk->cells;
  uint64_t features = job->reducer.features;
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
    survivor_count += hi[i] <= pkmi_load_64(mode, (const pkmi_u64 *)(last_hi + cells[i] * pitch));
  }
  /* Under last, later rows win: taking them first lets the others lose at a look. */
  for (unsigned k = 0; k < survivor_count; k++) {
    unsigned i = survivors[select->table.op == PKM_LAST ? survivor_count - 1 - k : k];
    pkm_wide word = mode & PKMI_WIDE ? pkmi_halves(hi[i], lo[i]) : pkmi_lift(hi[i]);
    pkmi_u64 cell = cells[i] * features + feature;
    if (!chunk->is_alone) {
      pkmi_offer_to_cell(mode, select->locks != NULL, select, cell, word);
    } else if (n == 1 && !(mode & PKMI_WIDE)) {
      pkm_word *slot = (pkm_word *)select->table.words + cell;
      *slot = pkmi_smaller(*slot, word.hi); /* with no branch to mispredict */
    } else {
      pkmi_offer_alone(mode, pkmi_slot(mode, select->table.words, cell * n), (unsigned)n, word);
    }
  }
}

void pkmi_select_tile(const pkmi_job *job, pkmi_cpu_chunk *chunk) {
  pkm_type type = job->reducer.values.type;
  unsigned wide = job->reducer.select.table.wide;
  while (pkmi_read_chunk(&job->source, chunk)) {
    for (unsigned feature = 0; feature < job->reducer.features && job->reducer.cells; feature++) {
      if (type == PKM_F32 && !wide) {
        offer_rows(PKMI_NARROW, PKM_F32, job, chunk, feature);
      } else if (type == PKM_I32 && !wide) {
        offer_rows(PKMI_NARROW, PKM_I32, job, chunk, feature);
      } else if (type == PKM_F64) {
        offer_rows(PKMI_WIDE, PKM_F64, job, chunk, feature);
      } else if (type == PKM_I64) {
        offer_rows(PKMI_WIDE, PKM_I64, job, chunk, feature);
      } else if (wide) {
        offer_rows(PKMI_WIDE, type, job, chunk, feature);
      } else {
        offer_rows(PKMI_NARROW, type, job, chunk, feature);
      }
    }
  }
}
