/* Merge, decode and look-up: work on finished tables, in items that need no atomics. The GPU and the CPU share
 * this code. */
#ifndef KERNELS_MAP_H
#define KERNELS_MAP_H

#include "kernels/job.h"

/* An item is a cell. */
typedef struct {
  pkm_table table, other;
  pkmi_u64 row_offset;
} pkmi_merging;

/* An item is a slot. */
typedef struct {
  pkm_table table;
  pkmi_u64 fill;
  void *values;
  int64_t *rows;
} pkmi_decoding;

/* An item is a decoded row. */
typedef struct {
  const int64_t *rows;
  pkm_column column;
  pkmi_u64 first_row, length, fill;
  void *out;
} pkmi_looking_up;

typedef enum { PKMI_MERGE, PKMI_DECODE, PKMI_LOOK_UP } pkmi_task;

typedef struct {
  pkmi_task task;
  pkmi_u64 items;
  union {
    pkmi_merging merge;
    pkmi_decoding decode;
    pkmi_looking_up look_up;
  } of;
} pkmi_map;

PKMI_INLINE pkm_wide pkmi_get(int mode, const void *words, pkmi_u64 i) {
  return mode & PKMI_WIDE ? ((const pkm_wide *)words)[i] : pkmi_lift(((const pkm_word *)words)[i]);
}

PKMI_INLINE void pkmi_put(int mode, void *words, pkmi_u64 i, pkm_wide word) {
  if (mode & PKMI_WIDE) {
    ((pkm_wide *)words)[i] = word;
  } else {
    ((pkm_word *)words)[i] = word.hi;
  }
}

PKMI_INLINE pkm_wide pkmi_incoming(const pkmi_merging *merge, pkmi_u64 i) {
  int from = pkmi_table_mode(&merge->other);
  return pkmi_repack(pkmi_table_mode(&merge->table), from, merge->table.op, pkmi_get(from, merge->other.words, i),
                     merge->row_offset);
}

/* Merges two rising lists in place: first counts how many words of each are kept, then fills from the back. */
PKMI_INLINE void pkmi_merge_cell(const pkmi_merging *merge, pkmi_u64 cell) {
  int mode = pkmi_table_mode(&merge->table);
  void *words = merge->table.words;
  pkmi_u64 first = cell * merge->table.n;
  unsigned ours = 0;
  unsigned theirs = 0;
  unsigned kept = 0;
  for (; kept < merge->table.n; kept++) {
    pkm_wide a = pkmi_get(mode, words, first + ours);
    pkm_wide b = pkmi_incoming(merge, first + theirs);
    if (pkm_wide_is_empty(a) && pkm_wide_is_empty(b)) break;
    ours += !pkm_wide_less(b, a);
    theirs += !pkm_wide_less(a, b);
  }
  for (; kept > ours && theirs > 0; kept--) {
    pkm_wide b = pkmi_incoming(merge, first + theirs - 1);
    pkm_wide a = ours > 0 ? pkmi_get(mode, words, first + ours - 1) : b;
    pkmi_put(mode, words, first + kept - 1, pkm_wide_less(a, b) ? b : a);
    ours -= ours > 0 && !pkm_wide_less(a, b);
    theirs -= !pkm_wide_less(b, a);
  }
}

PKMI_INLINE void pkmi_decode_slot(const pkmi_decoding *decode, pkmi_u64 i) {
  const pkm_table *table = &decode->table;
  int mode = pkmi_table_mode(table);
  pkm_wide word = pkmi_get(mode, table->words, i);
  if (decode->rows) decode->rows[i] = pkmi_row(mode, table->op, word);
  if (!decode->values) return;
  pkmi_u64 raw = pkmi_value_raw(table->type, pkmi_value(mode, pkmi_type_kind(table->type), table->op, word));
  pkmi_write(pkmi_type_bytes(table->type), decode->values, i, pkm_wide_is_empty(word) ? decode->fill : raw);
}

PKMI_INLINE void pkmi_look_up_row(const pkmi_looking_up *look_up, pkmi_u64 i) {
  unsigned bytes = pkmi_type_bytes(look_up->column.type);
  int64_t row = look_up->rows[i];
  pkmi_u64 at = (pkmi_u64)row - look_up->first_row;
  if (row < 0) {
    pkmi_write(bytes, look_up->out, i, look_up->fill);
  } else if (at < look_up->length) {
    pkmi_write(bytes, look_up->out, i, pkmi_read(bytes, look_up->column.data, at));
  }
}

PKMI_INLINE void pkmi_map_item(const pkmi_map *map, pkmi_u64 i) {
  switch (map->task) {
    case PKMI_MERGE: pkmi_merge_cell(&map->of.merge, i); break;
    case PKMI_DECODE: pkmi_decode_slot(&map->of.decode, i); break;
    case PKMI_LOOK_UP: pkmi_look_up_row(&map->of.look_up, i); break;
  }
}

#endif
