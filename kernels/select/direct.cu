// Select with a thread for each value, straight to the table. It wins on small batches, where nothing repays a sweep's
// set-up.
#include "kernels/read/row.cuh"

template <int MODE>
static __global__ void direct_select(const __grid_constant__ pkmi_job job) {
  const pkmi_select &select = job.reducer.select;
  for_each_value(job, [&](pkmi_u64 cell, pkmi_u64 row, pkmi_u64 raw) {
    pkm_wide word = pkmi_word_of(MODE, job.reducer.values.type, select.table.op, raw, job.source.first_row + row);
    if (!pkm_wide_is_empty(word)) pkmi_offer_to_cell(MODE, select.locks != nullptr, &select, cell, word);
  });
}

cudaError_t pkmi_launch_direct_select(const pkmi_job *job, const pkmi_phase *, pkmi_scratch *, cudaStream_t stream) {
  auto kernel = job->reducer.select.table.wide ? direct_select<PKMI_WIDE> : direct_select<PKMI_NARROW>;
  return launch_for_each_value(kernel, job, stream);
}
