// The floor: reading the input columns once, and nothing else.
#include "bench/device.cuh"

struct Columns {
  const uint4 *data[3];
  u64 vectors[3];
};

constexpr unsigned THREADS = 512;
constexpr unsigned DEPTH = 4;

// The store never happens, but the compiler cannot know that, so it keeps the loads.
static __global__ void __launch_bounds__(THREADS) read_columns(Columns columns, unsigned *never) {
  unsigned seen = 0;
#pragma unroll
  for (int c = 0; c < 3; c++) {
    u64 first = (u64)blockIdx.x * THREADS * DEPTH + threadIdx.x;
#pragma unroll
    for (u64 i = first; i < first + (u64)THREADS * DEPTH; i += THREADS) {
      uint4 bits = i < columns.vectors[c] ? __ldcs(columns.data[c] + i) : uint4{};
      seen ^= bits.x ^ bits.y ^ bits.z ^ bits.w;
    }
  }
  if (seen == 0x12345678 && never) *never = seen;
}

int read_inputs(const bench_job *job) {
  u64 words = job->rows / 4;
  Columns columns = {
      {(const uint4 *)job->values, (const uint4 *)(job->points ? (void *)job->x : job->index), (const uint4 *)job->y},
      {words * value_bytes(job) / 4, words, job->points ? words : 0}};
  read_columns<<<(unsigned)(columns.vectors[0] / THREADS / DEPTH + 1), THREADS>>>(columns, nullptr);
  return 1;
}
