// Reads a source one row at a time.
#ifndef KERNELS_READ_ROW_CUH
#define KERNELS_READ_ROW_CUH

#include "kernels/common/grid.cuh"

// pkmi_cell_of_row. Where several threads ask about one row, exactly one `reports` it if it is out of range.
// Saying that the source is BY_INDEX leaves the other sources' code out.
template <bool BY_INDEX = false>
static PKMI_DEVICE pkmi_u64 read_cell(const pkmi_source &source, pkmi_u64 row, bool reports) {
  pkmi_report found = {0, 0};
  pkmi_u64 cell = BY_INDEX ? pkmi_index_of_row(&source, row, &found) : pkmi_cell_of_row(&source, row, &found);
  if (reports) pkmi_report_out_of_range(&source, found);
  return cell;
}

// Calls take(cell, row, raw value) for each value whose row has a cell, with a thread for each.
template <class Take>
static PKMI_DEVICE void for_each_value(const pkmi_source &source, pkm_column values, unsigned features, bool reports,
                                       Take take) {
  for (pkmi_u64 i = first_item(); i < source.rows * features; i += item_stride()) {
    pkmi_u64 row = features == 1 ? i : i / features;
    pkmi_u64 feature = i - row * features;
    pkmi_u64 raw = pkmi_raw_at(values, i);
    pkmi_u64 cell = read_cell(source, row, reports && feature == 0);
    if (cell != PKMI_NO_CELL) take(cell * features + feature, row, raw);
  }
}

template <class Take>
static PKMI_DEVICE void for_each_value(const pkmi_job &job, Take take) {
  for_each_value(job.source, job.reducer.values, job.reducer.features, true, take);
}

static inline cudaError_t launch_for_each_value(void (*kernel)(pkmi_job), const pkmi_job *job, cudaStream_t stream) {
  return launch(kernel, item_blocks(job->source.rows * job->reducer.features), ITEM_THREADS, 0, stream, *job);
}

#endif
