// Lists a phase's rows so that those of one index are together: a counting sort, but with the indices in any order.
#include "kernels/read/strip.cuh"

// The first pass counts each index's rows, and the second lists them.
template <bool LIST>
static __global__ void visit_rows(const __grid_constant__ pkmi_source source, const Listing listing) {
  for (pkmi_u64 i = first_item(); i < listing.rows; i += item_stride()) {
    pkmi_u64 index = read_cell<true>(source, listing.first + i, LIST);
    if (index == PKMI_NO_CELL) continue;
    unsigned at = count_up(listing.cursors, (pkmi_u32)index);
    if (LIST) listing.list[at] = {(pkmi_u32)i, (pkmi_u32)index};
  }
}

// Turns each index's count into the start of its rows. The cursor after the last becomes the list's length.
static __global__ void counts_to_starts(const Listing listing, pkmi_u64 indices) {
  for (pkmi_u64 i = first_item(); i - lane() < indices; i += item_stride()) {
    unsigned count = i < indices ? listing.cursors[i] : 0;
    unsigned end = warp_running_sum(count);
    unsigned start = lane() == PKMI_LANES - 1 ? atomicAdd(&listing.cursors[indices], end) : 0;
    start = __shfl_sync(ALL_LANES, start, PKMI_LANES - 1);
    if (i < indices) listing.cursors[i] = start + end - count;
    if (i < indices && listing.starts) listing.starts[i] = start + end - count;
  }
}

cudaError_t group_rows(const pkmi_source &source, const Listing &listing, cudaStream_t stream) {
  unsigned blocks = item_blocks(listing.rows);
  pkmi_u64 indices = source.index_limit;
  cudaError_t error = cudaMemsetAsync(listing.cursors, 0, (indices + 1) * sizeof *listing.cursors, stream);
  if (!error) error = launch(visit_rows<false>, blocks, ITEM_THREADS, 0, stream, source, listing);
  if (!error) error = launch(counts_to_starts, item_blocks(indices), ITEM_THREADS, 0, stream, listing, indices);
  return error ? error : launch(visit_rows<true>, blocks, ITEM_THREADS, 0, stream, source, listing);
}

cudaError_t pkmi_launch_group_rows(const pkmi_job *job, const pkmi_phase *phase, pkmi_scratch *scratch,
                                   cudaStream_t stream) {
  return group_rows(job->source, listing_of(phase, scratch), stream);
}
