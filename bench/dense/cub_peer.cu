// CUB's device-wide algorithms on the same tasks: one segmented call, or one plain call for each row.
#include <thrust/iterator/counting_iterator.h>
#include <thrust/iterator/transform_iterator.h>

#include <cub/device/device_reduce.cuh>
#include <cub/device/device_scan.cuh>
#include <cub/device/device_segmented_reduce.cuh>

#include "bench/dense/bench.h"

using Pair = cub::KeyValuePair<int, float>;

struct Times {
  int factor;
  __host__ __device__ int operator()(int i) const { return i * factor; }
};

struct Over {
  unsigned divisor;
  __host__ __device__ unsigned operator()(int i) const { return (unsigned)i / divisor; }
};

// Pairs carry the element's index in `data`, and become columns when they are written.
struct ReadPair {
  const float *data;
  __device__ Pair operator()(int i) const { return {i, data[i]}; }
};

// An output iterator that is its own reference.
struct WritePair {
  using value_type = Pair;
  using difference_type = ptrdiff_t;
  using reference = WritePair;
  using pointer = void;
  using iterator_category = std::random_access_iterator_tag;
  float *values;
  int64_t *columns;
  unsigned width;

  __host__ __device__ WritePair operator+(ptrdiff_t i) const { return {values + i, columns + i, width}; }
  __host__ __device__ void operator+=(ptrdiff_t i) { *this = *this + i; }
  __device__ WritePair operator[](ptrdiff_t i) const { return *this + i; }
  __device__ WritePair operator*() const { return *this; }
  __device__ WritePair &operator=(Pair pair) {
    *values = pair.value;
    *columns = (unsigned)pair.key % width;
    return *this;
  }
};

template <class Function>
static auto counted(Function function, int from = 0) {
  return thrust::make_transform_iterator(thrust::counting_iterator<int>(from), function);
}

// CUB 3.0 has no top-k.
int with_cub_segmented(const dense_case *c) {
  size_t bytes = c->scratch_bytes;
  int width = (int)c->columns;
  int count = (int)(c->rows * c->columns);
  WritePair pairs_out = {c->out_values, c->out_columns, (unsigned)width};
  auto rows = counted(Over{(unsigned)width});
  if (c->task == TOP_8 || c->rows == 1) return 0;
  if (c->task == RUNNING_SUM) {
    MUST(cub::DeviceScan::InclusiveSumByKey(c->scratch, bytes, rows, c->data, c->out_values, count));
  } else if (c->task == RUNNING_ARGMIN) {
    MUST(cub::DeviceScan::InclusiveScanByKey(c->scratch, bytes, rows, counted(ReadPair{c->data}), pairs_out,
                                             cub::ArgMin(), count));
  } else {
    MUST(cub::DeviceSegmentedReduce::ArgMin(c->scratch, bytes, c->data, pairs_out, (int64_t)c->rows,
                                            counted(Times{width}), counted(Times{width}, 1)));
  }
  return 1;
}

int with_cub_for_each_row(const dense_case *c) {
  const uint64_t too_many_launches = 257;
  if (c->task == TOP_8 || c->rows >= too_many_launches) return 0;
  int width = (int)c->columns;
  for (uint64_t row = 0, at = 0; row < c->rows; row++, at += c->columns) {
    size_t bytes = c->scratch_bytes;
    if (c->task == RUNNING_SUM) {
      MUST(cub::DeviceScan::InclusiveSum(c->scratch, bytes, c->data + at, c->out_values + at, width));
    } else if (c->task == RUNNING_ARGMIN) {
      WritePair write = {c->out_values + at, c->out_columns + at, (unsigned)width};
      MUST(cub::DeviceScan::InclusiveScan(c->scratch, bytes, counted(ReadPair{c->data + at}), write, cub::ArgMin(),
                                          width));
    } else {
      MUST(
          cub::DeviceReduce::ArgMin(c->scratch, bytes, c->data + at, c->out_values + row, c->out_columns + row, width));
    }
  }
  return 1;
}
