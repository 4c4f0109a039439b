/* Each checks a batch and its source's arguments, and completes a job that has its reducer's table. */
#ifndef LIB_API_SOURCE_H
#define LIB_API_SOURCE_H

#include "lib/api/arguments.h"

pkm_status pkmi_take_index_source(pkmi_call *call, pkmi_job *job, const pkm_batch *batch, pkm_column index);

/* The caller has set the default floating-point environment. */
pkm_status pkmi_take_pixel_source(pkmi_call *call, pkmi_job *job, const pkm_batch *batch, const pkm_canvas *canvas,
                                  pkm_column x, pkm_column y);

#endif
