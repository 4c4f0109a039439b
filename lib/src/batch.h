/* Checks a batch and its cells' source, completes a job that has its table, and passes it on. */
#ifndef LIB_SRC_BATCH_H
#define LIB_SRC_BATCH_H

#include "lib/src/call.h"

typedef pkm_status pkmi_run_fn(pkmi_call *call, pkmi_job *job);

pkm_status pkmi_run_scatter(pkmi_run_fn *run, pkmi_call *call, pkmi_job *job, const pkm_batch *batch, pkm_column index);

pkm_status pkmi_run_points(pkmi_run_fn *run, pkmi_call *call, pkmi_job *job, const pkm_batch *batch,
                           const pkm_canvas *canvas, pkm_column x, pkm_column y);

#endif
