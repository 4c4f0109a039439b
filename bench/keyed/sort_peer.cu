// The keyed peer with no atomics: CUB's stable radix sort by (cell, value), on only the bits in use, then each cell's
// first n. A double does not fit one key beside its cell, so it is sorted by value and then by cell.
#include <cub/device/device_radix_sort.cuh>

#include "bench/keyed/peer.cuh"

static void sort_pairs(const bench_job &job, cub::DoubleBuffer<u64> &keys, cub::DoubleBuffer<unsigned> &rows,
                       int first_bit, int end_bit) {
  size_t bytes = job.scratch_bytes;
  MUST(cub::DeviceRadixSort::SortPairs(job.scratch, bytes, keys, rows, (unsigned)job.rows, first_bit, end_bit));
}

template <class Value, int OP>
struct SortAndPick {
  static int run(bench_job job) {
    constexpr bool BY_VALUE = OP == PKM_MIN || OP == PKM_MAX;
    constexpr bool TWO_SORTS = BY_VALUE && sizeof(Value) == 8;
    if (job.rows * 25 + (1 << 20) > job.scratch_bytes) return 0;
    cub::DoubleBuffer<u64> keys(take_scratch<u64>(job, job.rows), take_scratch<u64>(job, job.rows));
    cub::DoubleBuffer<unsigned> rows(take_scratch<unsigned>(job, job.rows), take_scratch<unsigned>(job, job.rows));
    u64 *key = keys.Current();
    unsigned *row = rows.Current();
    each_row<Value, OP>(job, [=] __device__(unsigned cell, Value value, unsigned number) {
      u64 at = OP == PKM_LAST ? job.rows - 1 - number : number;
      key[at] = TWO_SORTS ? sortable<OP>(value) : (u64)cell << 32 | (unsigned)sortable<OP>(value);
      row[at] = number;
    });
    if (TWO_SORTS) {
      sort_pairs(job, keys, rows, 0, 64);
      key = keys.Current();
      row = rows.Current();
      each(job.rows, [=] __device__(u64 i) { key[i] = (u64)job.index[row[i]] << 32; });
    }
    int cell_bits = 64 - __builtin_clzll((cells_of(&job) - 1) | 1);
    sort_pairs(job, keys, rows, BY_VALUE && !TWO_SORTS ? 0 : 32, 32 + cell_bits);

    key = keys.Current();
    row = rows.Current();
    MUST(cudaMemsetAsync(job.out_values, 0xFF, job.slots * sizeof(Value)));
    MUST(cudaMemsetAsync(job.out_positions, 0xFF, job.slots * sizeof(int64_t)));
    each(job.rows, [=] __device__(u64 i) {
      u64 cell = key[i] >> 32;
      if (i > 0 && key[i - 1] >> 32 == cell) return;
      for (u64 k = 0; k < job.n && i + k < job.rows && key[i + k] >> 32 == cell; k++) {
        put_result(job, cell * job.n + k, ((const Value *)job.values)[row[i + k]], row[i + k]);
      }
    });
    return 1;
  }
};

int with_cub_sort(const bench_job *job) { return run_peer<SortAndPick>(job); }
