/* What a table decodes to: the options that shape it, its dtype and its arrays. */
#ifndef PYTHON_NATIVE_CALLS_RESULT_H
#define PYTHON_NATIVE_CALLS_RESULT_H

#include "python/native/calls/findings.h"
#include "python/native/calls/layout.h"

/* As users give them. */
typedef struct {
  PyObject *fill, *dtype, *ddof;
  int omits_rows; /* a selection gives its values alone */
} ResultOptions;

/* It points into itself. A table of rows alone has no values, and only a selection has rows. */
typedef struct {
  Pair arrays;
  Fill fill;
  pkm_result described;
} Result;

static inline void release_result(Result *result) { release_pair(&result->arrays); }
#define OWNED_RESULT __attribute__((cleanup(release_result))) Result

bool prepare_result(Call *call, const Layout *layout, const ResultOptions *options, Result *result);

/* Has the findings awaited if a cell of up to `rows` rows could overflow the result. */
bool watch_overflow(const Call *call, const Layout *layout, const Result *result, uint64_t rows, Findings *findings);

/* Gives the result of layout->op, for which a table of sums may have more planes than it needs. */
bool decode_cells(Call *call, const Layout *layout, const Result *result, Findings *findings);

#endif
