// The racy peers that add with atomics, and the header's exact one-liner beside them.
#include <algorithm>

#include "bench/sums/states.cuh"

// Every job has fewer than 2^31 values.
static __device__ __forceinline__ unsigned slot_of(const bench_job &job, unsigned element) {
  if (job.n == 1) return cell_of_row(job, element);
  return cell_of_row(job, element / job.n) * job.n + element % job.n;
}

// Four features in one atomic, on a GPU that has those.
static int add_features_by_four(bench_job job) {
  float *table = &empty_table<Sum<float>>(job)->total;
  each(job.rows * job.n / 4, [=] __device__(u64 i) {
    float4 values = __ldcs((const float4 *)job.values + i);
    float *to = table + slot_of(job, (unsigned)i * 4);
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 900
    atomicAdd((float4 *)to, values);
#else
    atomicAdd(to, values.x);
    atomicAdd(to + 1, values.y);
    atomicAdd(to + 2, values.z);
    atomicAdd(to + 3, values.w);
#endif
  });
  return 1;
}

template <class State>
struct Atomics {
  static int run(bench_job job) {
    if (std::is_same_v<State, Sum<float>> && job.n % 4 == 0) return add_features_by_four(job);
    State *table = empty_table<State>(job);
    each(job.rows * job.n, [=] __device__(u64 i) {
      State state = state_at<State>(job.values, i);
      state.add_to(table + slot_of(job, (unsigned)i));
    });
    return decode_table(job, table);
  }
};

template <class State>
struct WarpAtomics {
  static int run(bench_job job) {
    if (job.n >= 32) return 0;  // no two lanes would share a slot
    State *table = empty_table<State>(job);
    each(job.rows * job.n, [=] __device__(u64 i) {
      State state = state_at<State>(job.values, i);
      unsigned slot = slot_of(job, (unsigned)i);
      if (combine_in_warp(slot, state, [](State a, State b) { return a + b; })) state.add_to(table + slot);
    });
    return decode_table(job, table);
  }
};

constexpr unsigned BLOCK_THREADS = 1024;
constexpr unsigned LOADS_PER_THREAD = 8;
constexpr unsigned TILE = BLOCK_THREADS * LOADS_PER_THREAD;

// Each block adds its share of the values to a table in shared memory, which has `copies` of each slot to keep lanes
// apart. A thread joins a run of values for one slot in registers. IS_PLAIN is for one value a row, by a u32 index.
template <class State, bool IS_PLAIN>
static __global__ void __launch_bounds__(BLOCK_THREADS)
    add_in_block_tables(bench_job job, State *table, unsigned copies, unsigned share) {
  extern __shared__ u64 shared_words[];
  State *own = (State *)shared_words;
  for (unsigned i = threadIdx.x; i < job.slots * copies; i += BLOCK_THREADS) own[i] = {};
  __syncthreads();

  unsigned copy = threadIdx.x % copies;
  unsigned end = min((blockIdx.x + 1) * share, (unsigned)(job.rows * job.n));
  unsigned run_slot = threadIdx.x / copies % (unsigned)job.slots;  // the first run is empty
  State run = {};
  for (unsigned first = blockIdx.x * share + threadIdx.x; first < end; first += TILE) {
    unsigned slots[LOADS_PER_THREAD];
    State states[LOADS_PER_THREAD];
#pragma unroll
    for (unsigned k = 0; k < LOADS_PER_THREAD; k++) {
      unsigned i = min(first + k * BLOCK_THREADS, end - 1);
      slots[k] = IS_PLAIN ? __ldcs(job.index + i) : slot_of(job, i);
      states[k] = state_at<State>(job.values, i);
    }
#pragma unroll
    for (unsigned k = 0; k < LOADS_PER_THREAD; k++) {
      if (first + k * BLOCK_THREADS >= end) break;
      if (slots[k] != run_slot) run.add_to(own + run_slot * copies + copy);
      run = slots[k] == run_slot ? run + states[k] : states[k];
      run_slot = slots[k];
    }
  }
  run.add_to(own + run_slot * copies + copy);
  __syncthreads();

  for (unsigned slot = threadIdx.x; slot < job.slots; slot += BLOCK_THREADS) {
    State total = {};
    for (unsigned k = 0; k < copies; k++) total = total + own[slot * copies + (slot + k) % copies];
    total.add_to(table + slot);
  }
}

static unsigned attribute_of_gpu(cudaDeviceAttr attribute) {
  int value;
  MUST(cudaDeviceGetAttribute(&value, attribute, 0));
  return (unsigned)value;
}

template <class State, bool IS_PLAIN>
static int run_block_tables(bench_job job) {
  static const unsigned multiprocessors = attribute_of_gpu(cudaDevAttrMultiProcessorCount);
  static const unsigned most_bytes = attribute_of_gpu(cudaDevAttrMaxSharedMemoryPerBlockOptin);
  static const cudaError_t allowed = cudaFuncSetAttribute(add_in_block_tables<State, IS_PLAIN>,
                                                          cudaFuncAttributeMaxDynamicSharedMemorySize, (int)most_bytes);
  MUST(allowed);
  size_t bytes = job.slots * sizeof(State);
  if (bytes > most_bytes) return 0;
  u64 values = job.rows * job.n;
  u64 blocks = std::clamp<u64>(values / std::max<u64>(TILE, job.slots), 1, 2ULL * multiprocessors);
  unsigned share = (unsigned)((values + blocks * 32 - 1) / (blocks * 32) * 32);
  unsigned copies = 32;
  while (copies > 1 && (bytes * copies > most_bytes / 3 || job.slots * copies > share)) copies /= 2;
  State *table = empty_table<State>(job);
  add_in_block_tables<State, IS_PLAIN><<<(unsigned)blocks, BLOCK_THREADS, bytes * copies>>>(job, table, copies, share);
  MUST(cudaGetLastError());
  return decode_table(job, table);
}

template <class State>
struct BlockTables {
  static int run(bench_job job) {
    bool is_plain = job.n == 1 && (job.source == BY_INDEX || job.source == BY_OFFSETS);
    return is_plain ? run_block_tables<State, true>(job) : run_block_tables<State, false>(job);
  }
};

static __device__ void add_exactly(pkm_sum_f32 *sum, float value) { pkm_add_f32(sum, value); }
static __device__ void add_exactly(pkm_sum_f64 *sum, double value) { pkm_add_f64(sum, value); }
static __device__ float total_of(const pkm_sum_f32 *sum) { return pkm_total_f32(sum); }
static __device__ double total_of(const pkm_sum_f64 *sum) { return pkm_total_f64(sum); }

template <class Cell, class Value>
static int run_header_sum(bench_job job) {
  Cell *table = empty_table<Cell>(job);
  each(job.rows * job.n, [=] __device__(u64 i) {
    Value value = __ldcs((const Value *)job.values + i);
    add_exactly(table + slot_of(job, (unsigned)i), value);
  });
  each(job.slots, [=] __device__(u64 slot) { ((Value *)job.out_values)[slot] = total_of(table + slot); });
  return 1;
}

int with_header_sum(const bench_job *job) {
  if (job->op != PKM_SUM) return 0;
  return job->value_bytes == 8 ? run_header_sum<pkm_sum_f64, double>(*job) : run_header_sum<pkm_sum_f32, float>(*job);
}

int with_atomics(const bench_job *job) { return run_with_state<Atomics>(job); }

int with_warp_atomics(const bench_job *job) { return run_with_state<WarpAtomics>(job); }

int with_block_tables(const bench_job *job) { return run_with_state<BlockTables>(job); }
