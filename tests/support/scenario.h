/* One reduction, described in host memory, and what came of it. */
#ifndef TESTS_SUPPORT_SCENARIO_H
#define TESTS_SUPPORT_SCENARIO_H

#include "tests/support/memory.h"
#include "tests/support/numbers.h"
#include "tests/support/plans.h"

typedef struct {
  pkm_type type;
  int op;
  unsigned n, wide;
  uint64_t cells;
  pkm_strategy strategy;

  uint64_t rows, first_row;
  unsigned features; /* 0 for one */
  const void *values;
  const uint8_t *valid;
  pkm_column index; /* the cell, or the category */
  pkm_out_of_range out_of_range;
  const pkm_canvas *canvas; /* NULL for a scatter */
  pkm_column x, y;
  pkm_column offsets; /* if given, instead of an index */
  unsigned skew;      /* how many elements into its allocation each column starts */
  int is_one_shot;    /* the reduction has a result, and no table */

  unsigned kernels; /* unless 0, exactly those that a GPU must run */
} scenario;

static inline unsigned features_of(const scenario *s) { return s->features ? s->features : 1; }

typedef struct {
  void *values;
  int64_t *rows;
  uint64_t out_of_range, lowest_out_of_range;
  uint64_t *counts; /* from the oracle: the rows that each cell was offered */
} result;

/* The plain way: sort the rows by cell, value and row, and take the first n of each cell. */
result oracle(const scenario *s);

/* The cell of a row's first feature, or -1 if it has none. A row out of range is counted in `out`. */
int64_t oracle_cell(const scenario *s, uint64_t row, result *out);

typedef struct {
  backend on;
  pkm_context context;
  pkm_table table;
  size_t bytes;
  pkm_result result; /* for a one-shot scenario, whose table is not cleared */
  pkm_counts counts; /* if its size is set, rows are counted here instead */
} rig;

/* Copies the columns of rows begin .. end - 1 to a device. */
pkm_source source_on(backend on, const scenario *s, uint64_t begin, uint64_t end);
pkm_column values_on(backend on, const scenario *s, uint64_t begin, uint64_t end);

/* A context with a report, and no workspace yet. */
pkm_context context_on(backend on);

/* pkm_aggregate, in a dirty workspace of just the size that it asks for, and pkm_finish. */
pkm_status aggregate(pkm_context *context, const pkm_source *source, const pkm_reduction *reductions, size_t count);

/* A cleared table for the scenario, with a context that can fill it. */
rig open_rig(backend on, const scenario *s);

/* The same, for counting. */
rig open_counter(backend on, const scenario *s);

/* Offers rows begin .. end - 1. The result has only the rows out of range. */
result apply(const rig *r, const scenario *s, uint64_t begin, uint64_t end);

/* Every kernel that `apply` has run since this was last set to 0. */
extern unsigned kernels_seen;

result decode(const rig *r);

/* All of the above. */
result reduce(backend on, const scenario *s);

/* Each also notes the scenario, so that a failure describes it. */
void check_same(const scenario *s, result actual, result expected);
void check_against_oracle(backend on, const scenario *s);

#define CHECK_OK(call) check_ok(__FILE__, __LINE__, call, &last_error)
extern pkm_error last_error;
void check_ok(const char *file, int line, pkm_status status, const pkm_error *error);

#endif
