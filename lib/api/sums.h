/* Checks the arguments of the reductions that accumulate: their tables, and their results. */
#ifndef LIB_API_SUMS_H
#define LIB_API_SUMS_H

#include <packmin/request.h>

#include "lib/api/arguments.h"
#include "lib/core/accumulate.h"

/* Checks a table that rows will be added to, and its words. Copies it with its defaults filled in, and finds its
 * planes. */
pkm_status pkmi_take_sums(pkmi_call *call, const pkm_sums *given, pkm_sums *sums, pkmi_planes *planes);

/* Checks `op` on values of `type`, and the result of `cells` values that it will be decoded to. */
pkm_status pkmi_take_totals(pkmi_call *call, const pkm_result *given, int op, pkm_type type, uint64_t cells,
                            pkmi_totals *totals);

#endif
