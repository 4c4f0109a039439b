// The peers with no racing additions: CUB's sort by cell and reduction by key, and by offsets its segmented sum.
#include <thrust/iterator/counting_iterator.h>
#include <thrust/iterator/transform_iterator.h>

#include <cub/device/device_reduce.cuh>
#include <cub/device/device_segmented_reduce.cuh>

#include "bench/sums/sort.cuh"
#include "bench/sums/states.cuh"

template <class State>
struct StateAt {
  const void *values;
  __device__ State operator()(int row) const { return state_at<State>(values, (u64)row); }
};

template <class State>
struct Join {
  __device__ State operator()(State a, State b) const { return a + b; }
};

template <class State>
struct SortAndReduce {
  static int run(bench_job job) {
    if (job.n > 1 || job.source == BY_OFFSETS) return 0;
    unsigned *cells = job.source == BY_INDEX ? job.index : take_scratch<unsigned>(job, job.rows);
    if (cells != job.index) each(job.rows, [=] __device__(u64 row) { cells[row] = cell_of_row(job, row); });
    SortedRows sorted = sort_by_cell(job, cells, job.values, job.value_bytes);

    u64 most_runs = job.slots < job.rows ? job.slots : job.rows;
    unsigned *run_cells = take_scratch<unsigned>(job, most_runs);
    State *run_states = take_scratch<State>(job, most_runs);
    unsigned *runs = take_scratch<unsigned>(job, 1);
    State *table = empty_table<State>(job);
    thrust::transform_iterator<StateAt<State>, thrust::counting_iterator<int>, State, State> states(
        thrust::counting_iterator<int>(0), StateAt<State>{sorted.items});
    size_t bytes = job.scratch_bytes;
    MUST(cub::DeviceReduce::ReduceByKey(job.scratch, bytes, sorted.cells, run_cells, states, run_states, runs,
                                        Join<State>{}, (int)job.rows));
    each(most_runs, [=] __device__(u64 i) {
      if (i < *runs) table[run_cells[i]] = run_states[i];
    });
    return decode_table(job, table);
  }
};

int with_sort_and_reduce(const bench_job *job) { return run_with_state<SortAndReduce>(job); }

// The offsets are for all the rows, so it takes no prefix.
int with_segmented_sum(const bench_job *job) {
  if (job->source != BY_OFFSETS || job->rows < job->all_rows) return 0;
  size_t bytes = job->scratch_bytes;
  MUST(cub::DeviceSegmentedReduce::Sum(job->scratch, bytes, (const float *)job->values, (float *)job->out_values,
                                       (int)job->slots, job->offsets, job->offsets + 1));
  return 1;
}
