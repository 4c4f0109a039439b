/* A table's layout, and the work that goes through all of its slots. */
#ifndef PYTHON_NATIVE_CALLS_SLOTS_H
#define PYTHON_NATIVE_CALLS_SLOTS_H

#include "python/native/memory.h"

#define NARROW_ROWS UINT32_MAX
#define WIDE_ROWS INT64_MAX

typedef struct {
  pkm_table table; /* its `n` and `wide` are never left to their defaults */
  ElementType type;
  bool has_n; /* results have a last axis for it */
  Shape shape;
} Layout;

/* Checks the options, and completes a layout whose shape and type are set. Its words are NULL. */
bool lay_out(Layout *layout, PyObject *op, PyObject *nan, PyObject *n, bool wide);

static inline uint64_t cell_bytes(const pkm_table *table) { return table->n * sizeof(pkm_word) << table->wide; }

bool words_shape(const Layout *layout, Shape *shape);

bool clear_slots(Call *call, const pkm_table *table);

bool widen_slots(Call *call, const pkm_table *wide, const pkm_table *narrow);

/* Cells first ... first + count - 1. */
pkm_table part_of(const pkm_table *table, uint64_t first, uint64_t count);

/* What a table decodes to. A table of rows alone has no values. */
typedef struct {
  Pair arrays;
  Fill fill;
} Result;

static inline void release_result(Result *result) { release_pair(&result->arrays); }
#define OWNED_RESULT __attribute__((cleanup(release_result))) Result

bool prepare_result(Call *call, const Layout *layout, PyObject *fill, Result *result);

bool decode_slots(Call *call, const pkm_table *table, const Result *result);

#endif
