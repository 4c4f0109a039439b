// <packmin/dense.cuh>, used as a user would: with their own types and operators.
#include <packmin/dense.h>

#include <packmin/dense.cuh>

#include "tests/support/memory.h"
#include "tests/support/random.h"

// x -> scale * x + shift. Composing these does not commute, so any element out of order shows.
template <class Number>
struct Affine {
  Number scale, shift;
};

struct Compose {
  template <class Number>
  __host__ __device__ Affine<Number> operator()(Affine<Number> first, Affine<Number> then) const {
    return {Number(then.scale * first.scale), Number(then.scale * first.shift + then.shift)};
  }
};

// Odd scales, so that no earlier element is ever forgotten.
template <class Number>
static void randomise(uint64_t *seed, Affine<Number> *map) {
  *map = {Number(next_random(seed) | 1), Number(next_random(seed))};
}

// Several of those side by side, for sizes that are odd, or large.
template <class Number, unsigned Count>
struct Maps {
  Affine<Number> each[Count];
};

struct ComposeEach {
  template <class Number, unsigned Count>
  __host__ __device__ Maps<Number, Count> operator()(Maps<Number, Count> first, const Maps<Number, Count> &then) const {
#ifdef __CUDA_ARCH__
#pragma unroll 1
#endif
    for (unsigned i = 0; i < Count; i++) first.each[i] = Compose()(first.each[i], then.each[i]);
    return first;
  }
};

template <class Number, unsigned Count>
static void check_maps(uint64_t *seed, size_t rows, size_t columns) {
  using State = Maps<Number, Count>;
  note("%zu bytes, %zu x %zu", sizeof(State), rows, columns);
  size_t mark = memory_mark();
  size_t pitch = columns + below(seed, 2) * 3;
  State identity;
  for (auto &map : identity.each) map = {1, 0};
  State *host = (State *)allocate(ON_CPU, (rows + rows * pitch) * sizeof(State));
  for (size_t i = 0; i < (rows + rows * pitch) * Count; i++) randomise(seed, &host[i / Count].each[i % Count]);

  const State *carries = (State *)upload(ON_GPU, host, (rows + rows * pitch) * sizeof(State));
  pkm_rows<State> in = {carries + rows, rows, columns, pitch};
  size_t outputs = rows * (2 + columns);
  State *out = (State *)filled(ON_GPU, 0, outputs * sizeof(State));
  size_t bytes = pkm_rows_workspace_bytes<State>(in);
  void *workspace = allocate(ON_GPU, bytes);
  CHECK_EQUAL(pkm_reduce_rows(in, ComposeEach(), identity, out, workspace, bytes, nullptr), cudaSuccess);
  CHECK_EQUAL(
      pkm_scan_rows(in, ComposeEach(), identity, carries, out + 2 * rows, out + rows, workspace, bytes, nullptr),
      cudaSuccess);

  State *expected = (State *)allocate(ON_CPU, outputs * sizeof(State));
  for (size_t row = 0; row < rows; row++) {
    State state = identity;
    for (size_t column = 0; column < columns; column++) {
      state = ComposeEach()(state, host[rows + row * pitch + column]);
      expected[2 * rows + row * columns + column] = ComposeEach()(host[row], state);
    }
    expected[row] = state;
    expected[rows + row] = ComposeEach()(host[row], state);
  }
  CHECK(memcmp(download(ON_GPU, out, outputs * sizeof(State)), expected, outputs * sizeof(State)) == 0);
  release_to(mark);
}

TEST_ON_GPU(Operator, OneThatDoesNotCommuteKeepsItsOrderForAnySizeOfType) {
  const size_t widths[] = {0, 1, 17, 31, 33, 34, 67, 137, 273, 1056, 1057, 2500, 33793, 40000};
  uint64_t seed = 1;
  for (size_t columns : widths) {
    size_t rows = 2 + 3000 / (columns + 40);
    check_maps<uint8_t, 3>(&seed, rows, columns);
    check_maps<uint32_t, 1>(&seed, rows, columns);
    check_maps<uint64_t, 16>(&seed, rows, columns);
  }
  check_maps<uint8_t, 3>(&seed, 200, 5000);
}

struct Add {
  template <class Number>
  __device__ Number operator()(Number a, Number b) const {
    return a + b;
  }
};

TEST_ON_GPU(Operator, AUsersFloatSumHasTheLibrarysBytes) {
  uint64_t seed = 2;
  const size_t rows = 3;
  const size_t columns = 70001;
  const size_t size = rows * columns * sizeof(float);
  float *host = (float *)allocate(ON_CPU, size);
  for (size_t i = 0; i < rows * columns; i++) host[i] = (float)next_random(&seed) * 0x1p-64F;
  pkm_rows<float> in = {(float *)upload(on, host, size), rows, columns, 0};
  float *running = (float *)allocate(on, size);
  size_t bytes = pkm_rows_workspace_bytes<float>(in);
  CHECK_EQUAL(pkm_scan_rows(in, Add(), 0.0F, nullptr, running, nullptr, allocate(on, bytes), bytes, nullptr),
              cudaSuccess);

  pkm_matrix matrix = {sizeof matrix, host, PKM_F32, rows, columns, 0};
  pkm_scan_options options = {sizeof options, PKM_SUM};
  void *expected = allocate(ON_CPU, size);
  CHECK_EQUAL(pkm_dense_scan(nullptr, &matrix, &options, expected, nullptr, nullptr), PKM_OK);
  CHECK(memcmp(download(on, running, size), expected, size) == 0);
}

struct TimesColumn {
  __device__ int64_t operator()(int8_t element, size_t column) const { return element * (int64_t)column; }
};

TEST_ON_GPU(Operator, LiftSeesEachElementWithItsColumn) {
  const int64_t columns = 9001;
  pkm_rows<int8_t> in = {(int8_t *)filled(on, -2, 2 * columns), 2, columns, 0};
  int64_t *totals = (int64_t *)allocate(on, 2 * sizeof(int64_t));
  size_t bytes = pkm_rows_workspace_bytes<int64_t>(in);
  CHECK_EQUAL(pkm_reduce_rows(in, Add(), int64_t(0), totals, allocate(on, bytes), bytes, nullptr, TimesColumn()),
              cudaSuccess);
  CHECK_EQUAL(((int64_t *)download(on, totals, 2 * sizeof(int64_t)))[1], -columns * (columns - 1));
}

// Nothing is queued, so host memory serves.
TEST(Operator, BadArgumentsAreRefusedBeforeAnyWork) {
  float *data = (float *)allocate(ON_CPU, 64);
  auto scan = [](pkm_rows<float> in, const float *carries, float *running, float *totals, void *workspace) {
    return pkm_scan_rows(in, Add(), 0.0F, carries, running, totals, workspace, 8, nullptr);
  };
  CHECK_EQUAL(scan({data, 2, 4, 3}, nullptr, data + 8, nullptr, nullptr), cudaErrorInvalidPitchValue);
  CHECK_EQUAL(scan({nullptr, 2, 4, 0}, nullptr, data + 8, nullptr, nullptr), cudaErrorInvalidDevicePointer);
  CHECK_EQUAL(scan({data, 2, 4, 0}, nullptr, nullptr, nullptr, nullptr), cudaErrorInvalidDevicePointer);
  CHECK_EQUAL(scan({data, 1, 2, 0}, data + 4, data + 8, data + 4, nullptr), cudaErrorInvalidValue);
  CHECK_EQUAL(scan({data, 1, 99999, 0}, nullptr, data + 8, nullptr, data), cudaErrorInvalidValue);
  CHECK_EQUAL(scan({data, ~size_t(0), 4, 0}, nullptr, data + 8, nullptr, nullptr), cudaErrorInvalidValue);
  CHECK_EQUAL(scan({nullptr, 0, 4, 0}, nullptr, nullptr, nullptr, nullptr), cudaSuccess);
}
