// CUB's device-wide algorithms on the dense jobs: one segmented call, or one plain call for each row.
#include <thrust/iterator/counting_iterator.h>
#include <thrust/iterator/transform_iterator.h>

#include <cub/device/device_reduce.cuh>
#include <cub/device/device_scan.cuh>
#include <cub/device/device_segmented_reduce.cuh>

#include "bench/dense/dense.h"

using Pair = cub::KeyValuePair<int, float>;

struct MultiplyBy {
  int factor;
  __host__ __device__ int operator()(int i) const { return i * factor; }
};

struct DivideBy {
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

// CUB 3.0 has no top-n.
int with_cub_segmented(const bench_job *job) {
  if (job->n > 1 || job->rows == 1) return 0;
  size_t bytes = job->scratch_bytes;
  int width = (int)job->columns;
  int count = (int)(job->rows * job->columns);
  float *in = (float *)job->values;
  WritePair out = {(float *)job->out_values, job->out_positions, (unsigned)width};
  auto rows = counted(DivideBy{(unsigned)width});
  if (job->is_sum) {
    MUST(cub::DeviceScan::InclusiveSumByKey(job->scratch, bytes, rows, in, out.values, count));
  } else if (job->is_scan) {
    MUST(cub::DeviceScan::InclusiveScanByKey(job->scratch, bytes, rows, counted(ReadPair{in}), out, cub::ArgMin(),
                                             count));
  } else {
    MUST(cub::DeviceSegmentedReduce::ArgMin(job->scratch, bytes, in, out, (int64_t)job->rows,
                                            counted(MultiplyBy{width}), counted(MultiplyBy{width}, 1)));
  }
  return 1;
}

int with_cub_for_each_row(const bench_job *job) {
  const uint64_t too_many_launches = 257;
  if (job->n > 1 || job->rows >= too_many_launches) return 0;
  int width = (int)job->columns;
  float *values = (float *)job->out_values;
  for (uint64_t row = 0, at = 0; row < job->rows; row++, at += job->columns) {
    size_t bytes = job->scratch_bytes;
    float *in = (float *)job->values + at;
    if (job->is_sum) {
      MUST(cub::DeviceScan::InclusiveSum(job->scratch, bytes, in, values + at, width));
    } else if (job->is_scan) {
      WritePair out = {values + at, job->out_positions + at, (unsigned)width};
      MUST(cub::DeviceScan::InclusiveScan(job->scratch, bytes, counted(ReadPair{in}), out, cub::ArgMin(), width));
    } else {
      MUST(cub::DeviceReduce::ArgMin(job->scratch, bytes, in, values + row, job->out_positions + row, width));
    }
  }
  return 1;
}
