/* One dense reduction or scan, described in host memory, and what came of it. */
#ifndef TESTS_DENSE_PROBLEM_H
#define TESTS_DENSE_PROBLEM_H

#include <packmin/dense.h>

#include "tests/support/inputs.h"

typedef struct {
  void *values;
  int64_t *columns; /* NULL for sum and product */
} results;

typedef struct {
  pkm_type type;
  int op;
  uint64_t rows, columns;
  uint64_t padding; /* elements between rows */
  const void *data;
  const void *fill;
  uint64_t threads;
  unsigned skew; /* how many elements into its allocation each array starts */

  unsigned n; /* 0 for a scan */
  const pkm_range *range;

  uint64_t first_column;
  results carry;
} problem;

typedef struct {
  results running; /* for a scan */
  results totals;  /* n for each row, or for a scan one */
} answer;

extern const int ORDER_OPS[4], ARITHMETIC_OPS[4];

static inline int is_arithmetic(int op) { return op >= PKM_SUM; }

static inline int is_product(int op) { return (op & ~PKM_PROPAGATE_NAN) == PKM_PROD; }

static inline uint64_t pitch_of(const problem *p) { return p->columns + p->padding; }

/* The last row has no padding, so that a memory checker sees any read past it. */
static inline uint64_t elements_of(const problem *p) { return p->rows ? p->rows * pitch_of(p) - p->padding : 0; }

static inline uint64_t totals_of(const problem *p) { return p->rows * (p->n ? p->n : 1); }

static inline uint64_t running_of(const problem *p) { return p->n ? 0 : p->rows * p->columns; }

pkm_type result_type(const problem *p);

/* The columns in a strip of a very long row. Widths near its multiples are the edges of tiles. */
unsigned longest_strip(const problem *p);

/* Widths of 0, 1, 31, 32 and 33, and of each size of tile and one more. Returns their count. */
enum { MOST_WIDTHS = 32 };
unsigned edge_widths(const problem *p, uint64_t widths[MOST_WIDTHS]);

/* Picks the rows, padding and skew at random, for about `elements` in all. */
void pick_layout(uint64_t *seed, problem *p, uint64_t elements);

pkm_context plain_context(backend on);

/* Through the public calls. It also notes the problem, so that a failure describes it. */
answer solve(backend on, const problem *p);

/* For min, max and integer arithmetic, the plain way: sort, or walk along the row. */
answer expected_answer(const problem *p);

void check_results(const problem *p, results actual, results expected, uint64_t count);
void check_answer(const problem *p, answer actual, answer expected);

#endif
