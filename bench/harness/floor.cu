// The floor: kernels that only move a job's bytes. A keyed job's reads its input columns, and a dense job's also
// writes its outputs.
#include "bench/harness/device.cuh"

// An array, counted in vectors of 16 bytes.
struct Vectors {
  uint4 *data;
  u64 count;
};

struct Columns {
  Vectors column[3];
};

constexpr unsigned READ_THREADS = 512;
constexpr unsigned READ_LOADS = 4;  // for each thread and column
constexpr unsigned COPY_THREADS = 256;

// The store never happens, but the compiler cannot know that, so it keeps the loads.
static __global__ void __launch_bounds__(READ_THREADS) read_columns(Columns columns, unsigned *never) {
  unsigned seen = 0;
#pragma unroll
  for (int c = 0; c < 3; c++) {
    u64 first = (u64)blockIdx.x * READ_THREADS * READ_LOADS + threadIdx.x;
#pragma unroll
    for (u64 i = first; i < first + (u64)READ_THREADS * READ_LOADS; i += READ_THREADS) {
      uint4 bits = i < columns.column[c].count ? __ldcs(columns.column[c].data + i) : uint4{};
      seen ^= bits.x ^ bits.y ^ bits.z ^ bits.w;
    }
  }
  if (seen == 0x12345678 && never) *never = seen;
}

static __device__ void write_share(Vectors out, unsigned share, uint4 bits) {
  for (unsigned i = threadIdx.x; i < share; i += COPY_THREADS) {
    if ((u64)blockIdx.x * share + i < out.count) out.data[(u64)blockIdx.x * share + i] = bits;
  }
}

// Each block reads its tile of the input, and writes its share of the outputs.
template <unsigned Loads>
static __global__ void __launch_bounds__(COPY_THREADS)
    read_and_write(Vectors in, Vectors values, Vectors positions, unsigned share) {
  uint4 seen = {};
  u64 first = (u64)blockIdx.x * COPY_THREADS * Loads + threadIdx.x;
#pragma unroll
  for (u64 i = first; i < first + (u64)COPY_THREADS * Loads; i += COPY_THREADS) {
    uint4 bits = i < in.count ? in.data[i] : uint4{};
    seen = {seen.x ^ bits.x, seen.y ^ bits.y, seen.z ^ bits.z, seen.w ^ bits.w};
  }
  write_share(values, share, seen);
  write_share(positions, 2 * share, seen);
  // This keeps the loads of threads that store nothing.
  if ((seen.x ^ seen.y ^ seen.z ^ seen.w) == 0x12345678) *values.data = seen;
}

static Vectors vectors(void *data, u64 bytes) { return {(uint4 *)data, data ? bytes / 16 : 0}; }

template <unsigned Loads>
static void launch_read_and_write(Vectors in, Vectors values, Vectors positions) {
  u64 blocks = (in.count - 1) / COPY_THREADS / Loads + 1;
  unsigned share = (unsigned)((values.count + blocks - 1) / blocks);
  read_and_write<Loads><<<(unsigned)blocks, COPY_THREADS>>>(in, values, positions, (share + 7) / 8 * 8);
}

int move_bytes(const bench_job *job) {
  Vectors values = vectors(job->values, job->rows * job->columns * job->value_bytes);
  if (job->source == BY_MATRIX_ROW) {
    // Reading is fastest with many loads for each thread, and copying with few.
    auto launch = job->is_scan ? launch_read_and_write<1> : launch_read_and_write<8>;
    launch(values, vectors(job->out_values, job->slots * 4), vectors(job->out_positions, job->slots * 8));
  } else {
    Vectors cells = vectors(job->index, job->rows * 4);
    if (job->source == BY_PIXEL) cells = vectors(job->x, job->rows * 4);
    if (job->source == BY_LONG_INDEX) cells = vectors(job->long_index, job->rows * 8);
    if (job->source == BY_OFFSETS) cells = vectors(job->offsets, cells_of(job) * 8);
    Columns columns = {{values, cells, vectors(job->y, job->rows * 4)}};
    u64 longest = values.count > cells.count ? values.count : cells.count;
    read_columns<<<(unsigned)(longest / READ_THREADS / READ_LOADS + 1), READ_THREADS>>>(columns, nullptr);
  }
  return 1;
}

void evict_cache(const bench_job *job) {
  launch_read_and_write<8>(vectors(job->scratch, job->scratch_bytes), vectors(job->scratch, 0), {});
}
