// Count with a thread for each value, straight to the table.
#include "kernels/read/row.cuh"

static __global__ void direct_count(const __grid_constant__ pkmi_job job) {
  for_each_value(job, [&](pkmi_u64 cell, pkmi_u64, pkmi_u64 raw) {
    if (pkmi_is_counted(job.reducer.values.type, raw)) count_up(job.reducer.counts, cell);
  });
}

cudaError_t pkmi_launch_direct_count(const pkmi_job *job, const pkmi_phase *, pkmi_scratch *, cudaStream_t stream) {
  return launch_for_each_value(direct_count, job, stream);
}
