// Reads a source one row at a time.
#ifndef KERNELS_READ_ROW_CUH
#define KERNELS_READ_ROW_CUH

#include "kernels/common/grid.cuh"

// pkmi_cell_of_row. Where several threads ask about one row, exactly one `reports` it if it is out of range.
// Rows of features are always BY_INDEX, and saying so leaves the other sources' code out.
template <bool BY_INDEX = false>
static PKMI_DEVICE pkmi_u64 read_cell(const pkmi_source &source, pkmi_u64 row, bool reports) {
  pkmi_report found = {0, 0};
  pkmi_u64 cell = BY_INDEX ? pkmi_index_of_row(&source, row, &found) : pkmi_cell_of_row(&source, row, &found);
  if (reports) pkmi_report_out_of_range(&source, found);
  return cell;
}

// Calls take(cell, row, raw value) for each value whose row has a cell, with a thread for each.
template <class Take>
static PKMI_DEVICE void for_each_value(const pkmi_job &job, Take take) {
  unsigned features = job.reducer.features;
  for (pkmi_u64 i = first_item(); i < job.source.rows * features; i += item_stride()) {
    pkmi_u64 row = features == 1 ? i : i / features;
    pkmi_u64 feature = i - row * features;
    pkmi_u64 raw = pkmi_raw_at(job.reducer.values, i);
    pkmi_u64 cell = read_cell(job.source, row, feature == 0);
    if (cell != PKMI_NO_CELL) take(cell * features + feature, row, raw);
  }
}

static inline cudaError_t launch_for_each_value(void (*kernel)(pkmi_job), const pkmi_job *job, cudaStream_t stream) {
  return launch(kernel, item_blocks(job->source.rows * job->reducer.features), ITEM_THREADS, 0, stream, *job);
}

#endif
