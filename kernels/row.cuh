// One row's index and cell, for the kernels that take rows one at a time.
#ifndef KERNELS_ROW_CUH
#define KERNELS_ROW_CUH

#include "kernels/grid.cuh"

static __device__ __forceinline__ pkmi_u64 element(pkm_column column, pkmi_u64 i) {
  return pkmi_read(pkmi_type_bytes(column.type), column.data, i);
}

// PKMI_NO_CELL for a row that is masked or out of range. One of the threads that ask about a row `reports` it.
static __device__ __forceinline__ pkmi_u64 index_of(const pkmi_job &job, pkmi_u64 row, bool reports) {
  if (job.batch.valid && !job.batch.valid[row]) return PKMI_NO_CELL;
  pkmi_u64 index = pkmi_integer(job.index.type, element(job.index, row));
  if (index < job.index_limit) return index;
  if (reports && pkmi_is_stray(&job, index)) pkmi_count_strays(job.strays, 1, job.batch.first_row + row);
  return PKMI_NO_CELL;
}

static __device__ __noinline__ pkmi_u32 pixel_of(const pkmi_ruler *ruler, pkmi_u64 row) {
  return pkmi_pixel(ruler, ruler->axis.scale, pkmi_coordinate(ruler->column.type, element(ruler->column, row)));
}

// The cell of a row's feature, or PKMI_NO_CELL.
static __device__ __forceinline__ pkmi_u64 cell_of(const pkmi_job &job, pkmi_u64 row, pkmi_u64 feature, bool reports) {
  pkmi_u64 index = index_of(job, row, reports);
  if (index == PKMI_NO_CELL) return index;
  return job.points ? pkmi_canvas_cell(&job, pixel_of(&job.x, row), pixel_of(&job.y, row), index)
                    : index * job.batch.features + feature;
}

// Adds one to counters[i], and returns its value before. One lane adds for all that share the counter.
template <class Count>
static __device__ __forceinline__ Count count_up(Count *counters, Count i) {
  unsigned peers = __match_any_sync(__activemask(), i);
  unsigned below = __popc(peers & ~(ALL_LANES << lane()));
  Count before = below == 0 ? atomicAdd(&counters[i], (Count)__popc(peers)) : 0;
  return __shfl_sync(peers, before, __ffs((int)peers) - 1) + below;
}

#endif
