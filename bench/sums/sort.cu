// CUB's radix sort of rows by cell, on only the bits in use, and the offsets of sorted rows.
#include <cub/device/device_radix_sort.cuh>

#include "bench/sums/sort.cuh"

SortedRows sort_by_cell(bench_job &job, const unsigned *cells, const void *items, unsigned item_bytes) {
  using Sort = cub::DeviceRadixSort;
  unsigned rows = (unsigned)job.rows;
  unsigned *to_cells = take_scratch<unsigned>(job, rows);
  void *to_items = take_scratch<char>(job, job.rows * item_bytes);
  int bits = 64 - __builtin_clzll((cells_of(&job) - 1) | 1);
  size_t bytes = job.scratch_bytes;
  if (item_bytes == 8) {
    MUST(Sort::SortPairs(job.scratch, bytes, cells, to_cells, (const u64 *)items, (u64 *)to_items, rows, 0, bits));
  } else if (item_bytes == 4) {
    MUST(Sort::SortPairs(job.scratch, bytes, cells, to_cells, (const unsigned *)items, (unsigned *)to_items, rows, 0,
                         bits));
  } else {
    MUST(Sort::SortKeys(job.scratch, bytes, cells, to_cells, rows, 0, bits));
  }
  return {to_cells, to_items};
}

void make_offsets(bench_job job) {
  const unsigned *sorted = sort_by_cell(job, job.index, nullptr, 0).cells;
  MUST(cudaMemcpyAsync(job.index, sorted, job.rows * sizeof *sorted, cudaMemcpyDeviceToDevice));
  each(cells_of(&job) + 1, [=] __device__(u64 cell) {
    u64 first = 0;
    for (u64 end = job.rows; first < end;) {
      u64 middle = (first + end) / 2;
      if (sorted[middle] < cell) {
        first = middle + 1;
      } else {
        end = middle;
      }
    }
    job.offsets[cell] = (int64_t)first;
  });
}
