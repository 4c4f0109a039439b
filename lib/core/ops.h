/* The library's operations, listed once, by what they do with a cell's or a row's elements. */
#ifndef LIB_CORE_OPS_H
#define LIB_CORE_OPS_H

#include <packmin/dense.h>

typedef enum { PKMI_NO_OP, PKMI_SELECTS_BY_VALUE, PKMI_SELECTS_BY_ROW, PKMI_ARITHMETIC } pkmi_op_class;

PKMI_INLINE pkmi_op_class pkmi_class_of(int op) {
  switch (pkmi_plain_op(op)) {
    case PKM_MIN:
    case PKM_MAX: return PKMI_SELECTS_BY_VALUE;
    case PKM_FIRST:
    case PKM_LAST: return PKMI_SELECTS_BY_ROW;
    case PKM_SUM:
    case PKM_PROD: return PKMI_ARITHMETIC;
    default: return PKMI_NO_OP;
  }
}

PKMI_INLINE int pkmi_is_arithmetic(int op) { return pkmi_class_of(op) == PKMI_ARITHMETIC; }

/* Whether an op keeps a keyed table of sums, and if so, what that holds beside its counts. */
PKMI_INLINE int pkmi_only_counts(int op) { return op == PKM_COUNT || op == PKM_ANY; }
PKMI_INLINE int pkmi_has_squares(int op) { return pkmi_plain_op(op) == PKM_VAR || pkmi_plain_op(op) == PKM_STD; }
PKMI_INLINE int pkmi_accumulates(int op) {
  return pkmi_only_counts(op) || pkmi_has_squares(op) || pkmi_plain_op(op) == PKM_SUM || pkmi_plain_op(op) == PKM_MEAN;
}

PKMI_INLINE int pkmi_multiplies(int op) { return pkmi_plain_op(op) == PKM_PROD; }

/* Each returns its op unchanged, in a form from which the compiler can tell the class and drop the others' code. */
PKMI_INLINE int pkmi_known_by_value(int op) {
  return (pkmi_plain_op(op) == PKM_MAX ? PKM_MAX : PKM_MIN) | (op & PKM_PROPAGATE_NAN);
}
PKMI_INLINE int pkmi_known_by_row(int op) { return op == PKM_LAST ? PKM_LAST : PKM_FIRST; }

#endif
