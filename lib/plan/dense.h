/* Plans a dense call. The shape follows from the job alone, so that the CPU and every GPU associate alike. */
#ifndef LIB_PLAN_DENSE_H
#define LIB_PLAN_DENSE_H

#include "lib/core/dense_job.h"

pkmi_dense_shape pkmi_plan_dense(const pkmi_dense_job *job, int scans);

/* The workspace that a GPU needs. */
size_t pkmi_dense_workspace(const pkmi_dense_job *job, const pkmi_dense_shape *shape);

#endif
