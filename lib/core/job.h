/* A checked keyed call: a source, which gives each row its cell, joined to a reducer, which takes the row's values. */
#ifndef LIB_CORE_JOB_H
#define LIB_CORE_JOB_H

#include "lib/core/select.h"
#include "lib/core/source.h"

typedef enum { PKMI_SELECT, PKMI_COUNT } pkmi_reducer_kind;

typedef struct {
  pkmi_reducer_kind kind;
  unsigned features; /* values in a row. Feature f of a row in the source's cell c goes to cell c * features + f */
  pkmi_u64 cells;
  pkm_column values;  /* of PKM_NO_TYPE if there are none */
  pkmi_select select; /* zero for another reducer */
  pkmi_u64 *counts;   /* the count reducer's table. It is cleared to zero, merges by addition and needs no decoding */
} pkmi_reducer;

typedef struct {
  pkmi_source source;
  pkmi_reducer reducer;
} pkmi_job;

/* Whether a row that others are known to beat may be dropped before it reaches the table. */
PKMI_INLINE int pkmi_may_cull(const pkmi_reducer *reducer) { return reducer->kind == PKMI_SELECT; }

/* Whether the count reducer counts a raw value: all but NaN and NaT. */
PKMI_INLINE int pkmi_is_counted(pkm_type type, pkmi_u64 raw) {
  return !pkmi_is_nan(pkmi_type_kind(type), pkmi_value_bits(type, raw));
}

#endif
