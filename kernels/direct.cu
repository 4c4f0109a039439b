// The plain kernel: one thread for each value, straight to the table. It counts, and wins on small batches, where
// nothing repays a sweep's set-up.
#include "kernels/row.cuh"

template <int MODE>
static __global__ void direct(const __grid_constant__ pkmi_job job) {
  const pkm_batch &batch = job.batch;
  pkm_type type = job.table.type;
  for (pkmi_u64 i = first_item(); i < batch.rows * batch.features; i += item_stride()) {
    pkmi_u64 row = batch.features == 1 ? i : i / batch.features;
    pkmi_u64 feature = i - row * batch.features;
    pkmi_u64 raw = pkmi_read(pkmi_type_bytes(type), batch.values, i);
    pkmi_u64 cell = cell_of(job, row, feature, feature == 0);
    if (cell == PKMI_NO_CELL) continue;

    pkm_wide word =
        pkmi_pack(MODE, pkmi_type_kind(type), job.table.op, pkmi_value_bits(type, raw), batch.first_row + row);
    if (pkm_wide_is_empty(word)) continue;
    if ((MODE & PKMI_WIDE) && job.counting) {
      count_up((pkmi_u64 *)job.table.words, cell);
    } else {
      pkmi_settle(MODE, &job, cell, word);
    }
  }
}

cudaError_t pkmi_launch_direct(const pkmi_job *job, cudaStream_t stream) {
  return launch(job->table.wide ? direct<PKMI_WIDE> : direct<PKMI_NARROW>,
                item_blocks(job->batch.rows * job->batch.features), ITEM_THREADS, 0, stream, *job);
}
