/* The accumulate reducer: counts, and exact sums of one column. Every row must reach it exactly once. */
#ifndef LIB_CORE_ACCUMULATE_H
#define LIB_CORE_ACCUMULATE_H

#include "lib/core/planes.h"

enum { PKMI_MOST_TOTALS = 6 };

/* One result that a table is decoded to: a pkm_result with its defaults filled in. */
typedef struct {
  void *values;
  pkmi_u64 fill; /* raw */
  pkm_type type;
  int op;
  unsigned ddof;
} pkmi_totals;

typedef struct {
  pkm_column values; /* of PKM_NO_TYPE to count rows */
  unsigned features; /* as for a selection */
  pkmi_planes planes;
  /* With any totals, the call is one-shot, and the planes are scratch that needs clearing. They are laid out for all
   * the cells, and their window is not chosen yet: it starts at digit 0, and is as wide as there is room for. Values
   * that need a wider one are taken in passes, each for a range of cells, in the same memory. */
  unsigned totals_count;
  pkmi_totals totals[PKMI_MOST_TOTALS];
} pkmi_accumulator;

#endif
