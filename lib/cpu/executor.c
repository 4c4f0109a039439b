/* Runs a call on CPU threads. */
#include <string.h>

#include "lib/core/call.h"
#include "lib/cpu/dense.h"
#include "lib/cpu/keyed.h"
#include "lib/cpu/threads.h"
#include "lib/plan/plan.h"

enum { STEP_ITEMS = 16384 };

typedef struct {
  const pkmi_job *job;
  pkmi_cpu_plan plan;
} planned_job;

static void reduce_tile(const void *work, uint64_t step) {
  const planned_job *planned = work;
  const pkmi_job *job = planned->job;
  pkmi_cpu_chunk chunk;
  chunk.first = pkmi_tile_at(planned->plan.order, step) * planned->plan.tile_rows;
  chunk.tile_end = pkmi_smaller(chunk.first + planned->plan.tile_rows, job->source.rows);
  chunk.count = 0;
  chunk.is_alone = planned->plan.is_alone;
  switch (job->reducer.kind) {
    case PKMI_SELECT: pkmi_select_tile(job, &chunk); break;
    case PKMI_COUNT: pkmi_count_tile(job, &chunk); break;
  }
}

static pkm_status reduce(const pkmi_call *call, const pkmi_job *job) {
  planned_job planned = {job, pkmi_plan_for_cpu(job, call->context.threads)};
  pkmi_in_parallel(planned.plan.is_alone ? 1 : call->context.threads, planned.plan.order.count, reduce_tile, &planned);
  return PKM_OK;
}

static void run_items(const void *work, uint64_t step) {
  const pkmi_table_op op = *(const pkmi_table_op *)work;
  pkmi_run_items(&op, step * STEP_ITEMS, pkmi_smaller((step + 1) * STEP_ITEMS, op.items), 1);
}

static pkm_status table_op(const pkmi_call *call, const pkmi_table_op *op) {
  pkmi_in_parallel(call->context.threads, pkmi_divide_up(op->items, STEP_ITEMS), run_items, op);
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

static pkm_status set_ones(const pkmi_call *call, void *data, size_t bytes) {
  (void)call;
  memset(data, 0xFF, bytes);
  return PKM_OK;
}

const pkmi_executor pkmi_cpu = {.set_ones = set_ones, .reduce = reduce, .table_op = table_op, .dense = dense};
