/* Every operation, and what each is meant to do, stated without the header's help. */
#ifndef PROOFS_EXHAUSTION_OPS_H
#define PROOFS_EXHAUSTION_OPS_H

#include <packmin.h>

enum { MIN_NAN = PKM_MIN | PKM_PROPAGATE_NAN, MAX_NAN = PKM_MAX | PKM_PROPAGATE_NAN, OP_COUNT = 6 };

static const int OPS[OP_COUNT] = {PKM_MIN, PKM_MAX, PKM_FIRST, PKM_LAST, MIN_NAN, MAX_NAN};

static inline int goes_by_row(int op) { return op == PKM_FIRST || op == PKM_LAST; }

static inline int prefers_larger(int op) { return op == PKM_MAX || op == MAX_NAN || op == PKM_LAST; }

static inline int keeps_nan(int op) { return op == MIN_NAN || op == MAX_NAN; }

#endif
