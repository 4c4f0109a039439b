/* Runs a call on CPU threads. */
#include <string.h>

#include "lib/core/call.h"
#include "lib/cpu/dense.h"
#include "lib/cpu/keyed.h"
#include "lib/cpu/threads.h"

enum { STEP_ITEMS = 16384, STEP_BYTES = 1 << 20 };

static void run_items(const void *work, uint64_t step) {
  const pkmi_table_op op = *(const pkmi_table_op *)work;
  pkmi_run_items(&op, step * STEP_ITEMS, pkmi_smaller((step + 1) * STEP_ITEMS, op.items), 1);
}

static pkm_status table_op(const pkmi_call *call, const pkmi_table_op *op) {
  pkmi_in_parallel(call->context.threads, pkmi_divide_up(op->items, STEP_ITEMS), run_items, op);
  return PKM_OK;
}

static void run_sums_items(const void *work, uint64_t step) {
  const pkmi_sums_op op = *(const pkmi_sums_op *)work;
  pkmi_run_sums_items(&op, step * STEP_ITEMS, pkmi_smaller((step + 1) * STEP_ITEMS, op.items), 1);
}

pkm_status pkmi_sums_op_on_cpu(const pkmi_call *call, const pkmi_sums_op *op) {
  pkmi_in_parallel(call->context.threads, pkmi_divide_up(op->items, STEP_ITEMS), run_sums_items, op);
  return PKM_OK;
}

static pkm_status dense(const pkmi_call *call, const pkmi_dense_job *job, const pkmi_dense_shape *shape) {
  if (job->n > 1) {
    pkmi_top_on_cpu(job, call->context.threads);
  } else {
    pkmi_fold_on_cpu(job, &shape->tiling, call->context.threads);
  }
  return PKM_OK;
}

typedef struct {
  char *data;
  int byte;
  size_t bytes;
} setting;

static void set_part(const void *work, uint64_t step) {
  const setting *set = work;
  memset(set->data + step * STEP_BYTES, set->byte, pkmi_smaller(STEP_BYTES, set->bytes - step * STEP_BYTES));
}

pkm_status pkmi_set_bytes_on_cpu(const pkmi_call *call, void *data, int byte, size_t bytes) {
  pkmi_in_parallel(call->context.threads, pkmi_divide_up(bytes, STEP_BYTES), set_part, &(setting){data, byte, bytes});
  return PKM_OK;
}

const pkmi_executor pkmi_cpu = {.set_bytes = pkmi_set_bytes_on_cpu,
                                .reduce = pkmi_reduce_on_cpu,
                                .survey = pkmi_survey_on_cpu,
                                .sums_op = pkmi_sums_op_on_cpu,
                                .table_op = table_op,
                                .dense = dense};
