/* A checked keyed call: a source, which gives each row its cell, joined to reducers, which take the row's values. */
#ifndef LIB_CORE_JOB_H
#define LIB_CORE_JOB_H

#include <packmin/request.h>

#include "lib/core/accumulate.h"
#include "lib/core/select.h"
#include "lib/core/source.h"

/* A selection from one column. A row that others are known to beat may be dropped before it reaches the table. */
typedef struct {
  unsigned features; /* values in a row. Feature f of a row in the source's cell c goes to cell c * features + f */
  pkmi_u64 cells;
  pkm_column values; /* of PKM_NO_TYPE if there are none */
  pkmi_select select;
} pkmi_reducer;

/* One selection, as its kernels take it. */
typedef struct {
  pkmi_source source;
  pkmi_reducer reducer;
} pkmi_job;

/* Only the first `count` of each array are set. */
typedef struct {
  pkmi_source source;
  unsigned select_count, accumulator_count;
  pkmi_reducer selects[PKM_MAX_REDUCTIONS];
  pkmi_accumulator accumulators[PKM_MAX_REDUCTIONS];
} pkmi_request;

PKMI_INLINE pkmi_survey pkmi_survey_of(const pkmi_source *source, const pkmi_accumulator *accumulator) {
  pkmi_survey survey = {accumulator->values, source->rows, accumulator->features, source->valid};
  return survey;
}

#endif
