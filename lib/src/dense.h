/* Dense calls: their plan and their CPU code, which is given checked jobs with at least one row. */
#ifndef LIB_SRC_DENSE_H
#define LIB_SRC_DENSE_H

#include "kernels/dense/job.h"

/* It follows from the job alone, so that the CPU and every GPU associate alike. */
pkmi_dense_shape pkmi_plan_dense(const pkmi_dense_job *job, int scans);

/* The workspace that a GPU needs. */
size_t pkmi_dense_workspace(const pkmi_dense_job *job, const pkmi_dense_shape *shape);

/* A scan, or a reduction with n = 1. */
void pkmi_fold_on_cpu(const pkmi_dense_job *job, const pkmi_tiling *tiling, uint64_t threads);

void pkmi_top_on_cpu(const pkmi_dense_job *job, uint64_t threads);

/* The columns in one step of a CPU thread. */
enum { PKMI_DENSE_STEP = 1 << 15 };

/* Whether rows that can be cut into this many parts keep more threads busy that way than whole. */
static inline int pkmi_threads_share_rows(const pkmi_dense_job *job, uint64_t parts) {
  return job->rows < 256 && parts > 4 * job->rows;
}

static inline uint64_t pkmi_rows_in_step(const pkmi_dense_job *job) {
  return pkmi_divide_up(PKMI_DENSE_STEP, job->length + job->n);
}

static inline const char *pkmi_dense_at(const pkmi_dense_job *job, uint64_t row, uint64_t column) {
  return job->length ? (const char *)job->data + (row * job->pitch + column) * pkmi_type_bytes(job->type) : NULL;
}

#endif
