/* Internal: arithmetic on sizes and counts. */
#ifndef PACKMIN_SIZES_H
#define PACKMIN_SIZES_H

#include "target.h"

PKMI_INLINE pkmi_u64 pkmi_smaller(pkmi_u64 a, pkmi_u64 b) { return a < b ? a : b; }

PKMI_INLINE pkmi_u64 pkmi_larger(pkmi_u64 a, pkmi_u64 b) { return a > b ? a : b; }

PKMI_INLINE pkmi_u64 pkmi_divide_up(pkmi_u64 a, pkmi_u64 b) { return a / b + (a % b != 0); }

PKMI_INLINE pkmi_u64 pkmi_round_up(pkmi_u64 a, pkmi_u64 multiple) { return pkmi_divide_up(a, multiple) * multiple; }

#endif
