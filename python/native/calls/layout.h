/* A table's layout, for selections and for counts and sums, and the work that goes through all of its cells. */
#ifndef PYTHON_NATIVE_CALLS_LAYOUT_H
#define PYTHON_NATIVE_CALLS_LAYOUT_H

#include <packmin/request.h>

#include "python/native/memory.h"

#define NARROW_ROWS UINT32_MAX
#define WIDE_ROWS INT64_MAX

/* Digits first ... end - 1 of a sum. Both are 0 for none. */
typedef struct {
  uint32_t first, end;
} Digits;

typedef struct {
  int op;
  uint64_t cells;
  pkm_table table; /* for a selection. Its `n` and `wide` are never left to their defaults */
  pkm_sums sums;   /* for any other op */
  Digits digits;   /* that `sums` has. If none, it still has the planes of one, which are all zero */
  ElementType type;
  bool has_n; /* results have a last axis for it */
  Shape shape;
} Layout;

extern const Choice ALL_OPS[], SELECTING_OPS[];

static inline int plain_op(int op) { return op & ~PKM_PROPAGATE_NAN; }

static inline bool only_counts(int op) { return op == PKM_COUNT || op == PKM_ANY; }

static inline bool has_squares(int op) { return plain_op(op) == PKM_VAR || plain_op(op) == PKM_STD; }

static inline bool accumulates(const Layout *layout) { return layout->sums.size != 0; }

/* Checks the options, and completes a layout whose shape and type are set. Its words are NULL. */
bool lay_out(Layout *layout, const Choice *ops, PyObject *op, PyObject *nan, PyObject *n, bool wide);

/* The digits that a layout's type can need. */
uint32_t digit_count(const Layout *layout);

static inline bool lacks_digits(const Layout *layout) {
  return accumulates(layout) && layout->digits.end - layout->digits.first < digit_count(layout);
}

/* Adds these digits, and any between them and its own, to a layout of sums. A small table takes all that there are. */
void cover_digits(Layout *layout, Digits digits);

static inline uint64_t cell_bytes(const pkm_table *table) { return table->n * sizeof(pkm_word) << table->wide; }

/* UINT64_MAX if that overflows. */
uint64_t layout_bytes(const Layout *layout);

static inline void set_words(Layout *layout, void *words) { layout->table.words = layout->sums.words = words; }

bool result_shape(const Layout *layout, Shape *shape);

/* For counts and sums, (planes, cells). */
bool words_shape(const Layout *layout, Shape *shape);

bool clear_cells(Call *call, const Layout *layout);

/* Gives new words the contents of a layout that is narrow, or has fewer digits. */
bool widen_cells(Call *call, const Layout *wide, const Layout *narrow);

/* Adds the sums of a layout that has no digit that `to` lacks. The caller knows that no word can overflow. */
bool merge_sums(Call *call, const Layout *to, const Layout *from);

/* Cells first ... first + count - 1. */
pkm_table part_of(const pkm_table *table, uint64_t first, uint64_t count);

#endif
