// Sorting rows by cell, for the reference and for a peer.
#ifndef BENCH_SUMS_SORT_CUH
#define BENCH_SUMS_SORT_CUH

#include "bench/keyed/peer.cuh"
#include "bench/sums/sums.h"

struct SortedRows {
  const unsigned *cells;
  const void *items;
};

// Sorts the rows' cells, with an item of 0, 4 or 8 bytes for each, into arrays that it takes from the job's scratch.
SortedRows sort_by_cell(bench_job &job, const unsigned *cells, const void *items, unsigned item_bytes);

#endif
