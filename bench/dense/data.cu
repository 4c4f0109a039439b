// The benchmark's inputs, its floor, and its check of results.
#include "bench/common.cuh"
#include "bench/dense/bench.h"

constexpr unsigned THREADS = 256;

static __device__ bool beats(float a, u64 a_column, float b, u64 b_column) {
  return a == b ? a_column < b_column : a < b;
}

// Differences of integers below 2^23: every sum of adjacent ones is exact, in any order, and so can be checked.
static __device__ float summand(u64 i) { return (float)((int)(mix(i + 1) >> 41) - (int)(mix(i) >> 41)); }

void make_matrix(const dense_case *given, dense_input input) {
  dense_case c = *given;
  each(c.rows * c.columns, [=] __device__(u64 i) {
    float value = (float)(mix(i) >> 40) * 0x1p-23F - 1;
    if (input == FALLING_VALUES) value = __uint_as_float(0x4F000000U - (unsigned)(i % c.columns));
    if (input == TIED_VALUES) value = (float)(mix(i) % 8);
    c.data[i] = c.task == RUNNING_SUM ? summand(i) : value;
  });
}

// Each block reads its share of the input, and writes its share of the outputs.
template <unsigned Depth>
static __global__ void __launch_bounds__(THREADS)
    stream_through(const uint4 *in, u64 in_vectors, uint4 *values, u64 value_vectors, uint4 *columns,
                   u64 column_vectors, unsigned share) {
  uint4 seen = {};
  u64 first = (u64)blockIdx.x * THREADS * Depth + threadIdx.x;
#pragma unroll
  for (u64 i = first; i < first + (u64)THREADS * Depth; i += THREADS) {
    uint4 bits = i < in_vectors ? in[i] : uint4{};
    seen = {seen.x ^ bits.x, seen.y ^ bits.y, seen.z ^ bits.z, seen.w ^ bits.w};
  }
  for (unsigned i = threadIdx.x; i < share; i += THREADS) {
    if ((u64)blockIdx.x * share + i < value_vectors) values[(u64)blockIdx.x * share + i] = seen;
  }
  for (unsigned i = threadIdx.x; i < 2 * share; i += THREADS) {
    if ((u64)blockIdx.x * 2 * share + i < column_vectors) columns[(u64)blockIdx.x * 2 * share + i] = seen;
  }
  // This keeps the loads of threads that store nothing.
  if ((seen.x ^ seen.y ^ seen.z ^ seen.w) == 0x12345678) *values = seen;
}

template <unsigned Depth>
static void stream_case(const dense_case *c) {
  u64 in_vectors = c->rows * c->columns / 4;
  u64 blocks = (in_vectors - 1) / THREADS / Depth + 1;
  unsigned share = (unsigned)((values_out(c) / 4 + blocks - 1) / blocks);
  stream_through<Depth><<<(unsigned)blocks, THREADS>>>((const uint4 *)c->data, in_vectors, (uint4 *)c->out_values,
                                                       values_out(c) / 4, (uint4 *)c->out_columns, columns_out(c) / 2,
                                                       (share + 7) / 8 * 8);
}

// Reading is fastest with many loads for each thread, and copying with few.
int move_bytes(const dense_case *c) {
  (c->task >= RUNNING_ARGMIN ? stream_case<1> : stream_case<8>)(c);
  return 1;
}

void evict_cache(const dense_case *c) {
  dense_case scratch = {ARGMIN, 1, c->scratch_bytes / sizeof(float), (float *)c->scratch, (float *)c->scratch};
  move_bytes(&scratch);
}

// Each result follows from the one before it.
static __device__ bool step_is_right(const dense_case &c, u64 i) {
  int64_t column = (int64_t)(i % c.columns);
  if (c.task == RUNNING_SUM) return c.out_values[i] == (column ? c.out_values[i - 1] : 0) + c.data[i];
  if (column == 0 || c.data[i] < c.out_values[i - 1]) return c.out_values[i] == c.data[i] && c.out_columns[i] == column;
  return c.out_values[i] == c.out_values[i - 1] && c.out_columns[i] == c.out_columns[i - 1];
}

// A row's results are real elements, in rising order...
static __device__ bool slot_is_right(const dense_case &c, unsigned n, u64 i) {
  u64 column = (u64)c.out_columns[i];
  if (column >= c.columns || c.data[i / n * c.columns + column] != c.out_values[i]) return false;
  return i % n == 0 || beats(c.out_values[i - 1], c.out_columns[i - 1], c.out_values[i], column);
}

// ...and they include every element that beats their last.
static __device__ bool element_is_right(const dense_case &c, unsigned n, u64 i) {
  u64 first = i / c.columns * n;
  u64 column = i % c.columns;
  if (!beats(c.data[i], column, c.out_values[first + n - 1], c.out_columns[first + n - 1])) return true;
  for (unsigned slot = 0; slot < n; slot++) {
    if ((u64)c.out_columns[first + slot] == column) return true;
  }
  return false;
}

int dense_outputs_are_right(const dense_case *given) {
  dense_case c = *given;
  int *wrong = (int *)c.scratch;
  unsigned n = kept_in_row(given);
  MUST(cudaMemset(wrong, 0, sizeof *wrong));
  each(c.rows * c.columns, [=] __device__(u64 i) {
    bool right = c.task >= RUNNING_ARGMIN ? step_is_right(c, i)
                                          : element_is_right(c, n, i) && (i >= c.rows * n || slot_is_right(c, n, i));
    if (!right) *wrong = 1;
  });
  int found;
  MUST(cudaMemcpy(&found, wrong, sizeof found, cudaMemcpyDeviceToHost));
  return !found;
}
