/* Sources: which cell each row of a batch goes to. Only a source knows about index types, axes, masks and rows out of
 * range. Whatever reads one must take each row exactly once, in any order. */
#ifndef LIB_CORE_SOURCE_H
#define LIB_CORE_SOURCE_H

#include <packmin/detail/sizes.h>

#include "lib/core/axis_map.h"
#include "lib/core/findings.h"

#define PKMI_NO_CELL (~0ULL)

typedef enum { PKMI_BY_INDEX, PKMI_BY_PIXEL } pkmi_source_kind;

typedef struct {
  pkmi_source_kind kind;
  pkm_out_of_range out_of_range;
  pkmi_u64 rows, first_row;
  const uint8_t *valid; /* or NULL */
  pkm_column index;     /* each row's cell, or its category; of PKM_NO_TYPE for points with no categories */
  pkmi_u64 index_limit; /* one past the last valid index */
  pkmi_axis_map x, y;
  pkmi_report *report; /* shared by all the call's threads */
} pkmi_source;

/* A row's index, or PKMI_NO_CELL if the row is masked or out of range. `found` is the calling thread's own. */
PKMI_INLINE pkmi_u64 pkmi_index_of_row(const pkmi_source *source, pkmi_u64 row, pkmi_report *found) {
  if (source->valid && !source->valid[row]) return PKMI_NO_CELL;
  pkmi_u64 index = pkmi_integer(source->index.type, pkmi_raw_at(source->index, row));
  if (index < source->index_limit) return index;
  int negative = pkmi_type_is_signed(source->index.type) && index >= PKMI_SIGN;
  if (source->out_of_range == PKM_RAISE || (source->out_of_range == PKM_SKIP_NEGATIVE && !negative)) {
    found->count++;
    found->inverted_row = pkmi_larger(found->inverted_row, ~(source->first_row + row));
  }
  return PKMI_NO_CELL;
}

/* A row's cell, or PKMI_NO_CELL. This defines every source; kernels/read/chunk.cuh is its form for a whole warp. */
PKMI_INLINE pkmi_u64 pkmi_cell_of_row(const pkmi_source *source, pkmi_u64 row, pkmi_report *found) {
  pkmi_u64 index = pkmi_index_of_row(source, row, found);
  if (source->kind == PKMI_BY_INDEX || index == PKMI_NO_CELL) return index;
  pkmi_u32 x = pkmi_pixel_of_row(&source->x, row);
  pkmi_u32 y = pkmi_pixel_of_row(&source->y, row);
  if (x == PKMI_OFF_AXIS || y == PKMI_OFF_AXIS) return PKMI_NO_CELL;
  return ((pkmi_u64)y * source->x.axis.pixels + x) * source->index_limit + index;
}

/* Adds what one thread found to the call's report. If several threads read a row, only one of them may. */
PKMI_INLINE void pkmi_report_out_of_range(const pkmi_source *source, pkmi_report found) {
  pkmi_report *report = source->report;
  if (found.count == 0) return;
  pkmi_add_64(&report->count, found.count);
  pkmi_raise(&report->inverted_row, found.inverted_row);
}

#endif
