// Lists a stretch of rows so that those of one index are together: a counting sort, but with the indices in any order.
#include "kernels/row.cuh"

template <bool LIST>
static __global__ void visit_rows(const __grid_constant__ pkmi_job job, const pkmi_grouping grouping) {
  for (pkmi_u64 i = first_item(); i < grouping.rows; i += item_stride()) {
    pkmi_u64 index = index_of(job, grouping.first + i, LIST);
    if (index == PKMI_NO_CELL) continue;
    unsigned at = count_up(&grouping.cursors[index]);
    if (LIST) grouping.list[at] = {(pkmi_u32)i, (pkmi_u32)index};
  }
}

// Turns each index's count into the start of its rows. The cursor after the last becomes the list's length.
static __global__ void share_out(const pkmi_grouping grouping, pkmi_u64 indices) {
  for (pkmi_u64 i = first_item(); i - lane() < indices; i += item_stride()) {
    unsigned count = i < indices ? grouping.cursors[i] : 0;
    unsigned end = warp_running_sum(count);
    unsigned start = lane() == PKMI_LANES - 1 ? atomicAdd(&grouping.cursors[indices], end) : 0;
    start = __shfl_sync(ALL_LANES, start, PKMI_LANES - 1);
    if (i < indices) grouping.cursors[i] = start + end - count;
  }
}

cudaError_t pkmi_launch_grouping(const pkmi_job *job, const pkmi_grouping *grouping, cudaStream_t stream) {
  unsigned blocks = item_blocks(grouping->rows);
  pkmi_u64 indices = job->index_limit;
  cudaError_t error = cudaMemsetAsync(grouping->cursors, 0, (indices + 1) * sizeof *grouping->cursors, stream);
  if (!error) error = launch(visit_rows<false>, blocks, ITEM_THREADS, 0, stream, *job, *grouping);
  if (!error) error = launch(share_out, item_blocks(indices), ITEM_THREADS, 0, stream, *grouping, indices);
  return error ? error : launch(visit_rows<true>, blocks, ITEM_THREADS, 0, stream, *job, *grouping);
}
