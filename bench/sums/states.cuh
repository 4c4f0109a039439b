// What the hand-written peers keep for a slot under each op, in the values' own precision. A state is empty when all
// zero. `of` makes one from a value, + joins two, `add_to` does so atomically, and `put` writes the job's outputs.
#ifndef BENCH_SUMS_STATES_CUH
#define BENCH_SUMS_STATES_CUH

#include <type_traits>

#include "bench/keyed/peer.cuh"
#include "bench/sums/sums.h"

struct Any {
  using Value = void;
  uint8_t is_hit;

  static __device__ Any of() { return {1}; }
  __device__ Any operator+(Any other) const { return {(uint8_t)(is_hit | other.is_hit)}; }
  __device__ void add_to(Any *to) const {
    if (is_hit && !to->is_hit) to->is_hit = 1;
  }
  __device__ void put(const bench_job &job, u64 slot) const { ((uint8_t *)job.out_values)[slot] = is_hit; }
};

struct Count {
  using Value = void;
  unsigned rows;

  static __device__ Count of() { return {1}; }
  __device__ Count operator+(Count other) const { return {rows + other.rows}; }
  __device__ void add_to(Count *to) const { atomicAdd(&to->rows, rows); }
  __device__ void put(const bench_job &job, u64 slot) const { ((int64_t *)job.out_values)[slot] = rows; }
};

template <class Number>
struct Sum {
  using Value = Number;
  Value total;

  static __device__ Sum of(Value value) { return {value}; }
  __device__ Sum operator+(Sum other) const { return {total + other.total}; }
  __device__ void add_to(Sum *to) const { atomicAdd(&to->total, total); }
  __device__ void put(const bench_job &job, u64 slot) const { ((Value *)job.out_values)[slot] = total; }
};

// The count is an integer, and so needs an atomic of its own: a float would stop counting at 2^24.
struct Mean {
  using Value = float;
  Sum<float> sum;
  Count count;

  static __device__ Mean of(float value) { return {{value}, {1}}; }
  __device__ Mean operator+(Mean other) const { return {sum + other.sum, count + other.count}; }
  __device__ void add_to(Mean *to) const {
    sum.add_to(&to->sum);
    count.add_to(&to->count);
  }
  __device__ double mean() const { return (double)sum.total / count.rows; }
  __device__ void put(const bench_job &job, u64 slot) const { ((float *)job.out_values)[slot] = (float)mean(); }
};

// The one-pass formula, which is the fastest and the least accurate.
struct Variance {
  using Value = float;
  Mean first;
  Sum<float> squares;

  static __device__ Variance of(float value) { return {Mean::of(value), {value * value}}; }
  __device__ Variance operator+(Variance other) const { return {first + other.first, squares + other.squares}; }
  __device__ void add_to(Variance *to) const {
    first.add_to(&to->first);
    squares.add_to(&to->squares);
  }
  __device__ void put(const bench_job &job, u64 slot) const {
    ((float *)job.out_values)[slot] = (float)((double)squares.total / first.count.rows - first.mean() * first.mean());
  }
};

// The min and max are sortable keys of which the largest wins, and each is looked at before its atomic.
struct Summary {
  using Value = float;
  Mean first;
  unsigned least, greatest;

  static __device__ Summary of(float value) {
    return {Mean::of(value), sortable<PKM_MAX>(value), sortable<PKM_MIN>(value)};
  }
  __device__ Summary operator+(Summary other) const {
    return {first + other.first, max(least, other.least), max(greatest, other.greatest)};
  }
  __device__ void add_to(Summary *to) const {
    unsigned seen_least = to->least;
    unsigned seen_greatest = to->greatest;
    first.add_to(&to->first);
    if (least > seen_least) atomicMax(&to->least, least);
    if (greatest > seen_greatest) atomicMax(&to->greatest, greatest);
  }
  // A key of zero stands for a NaN.
  __device__ void put(const bench_job &job, u64 slot) const {
    first.count.put(job, slot);
    ((float *)summary_part(&job, 1))[slot] = (float)first.mean();
    ((float *)summary_part(&job, 2))[slot] = from_sortable<PKM_MAX>(least);
    ((float *)summary_part(&job, 3))[slot] = from_sortable<PKM_MIN>(greatest);
  }
};

template <class State>
static __device__ __forceinline__ State state_at(const void *values, u64 element) {
  if constexpr (std::is_void_v<typename State::Value>) {
    return State::of();
  } else {
    return State::of(__ldcs((const typename State::Value *)values + element));
  }
}

// Whether a table of states is already the job's output, so that it needs no decode.
template <class State>
constexpr bool IS_OUTPUT =
    std::is_same_v<State, Any> || std::is_same_v<State, Sum<float>> || std::is_same_v<State, Sum<double>>;

template <class State>
static State *empty_table(bench_job &job) {
  State *table = IS_OUTPUT<State> ? (State *)job.out_values : take_scratch<State>(job, job.slots);
  MUST(cudaMemsetAsync(table, 0, job.slots * sizeof(State)));
  return table;
}

template <class State>
static int decode_table(bench_job job, const State *table) {
  if (!IS_OUTPUT<State>) each(job.slots, [=] __device__(u64 slot) { table[slot].put(job, slot); });
  return 1;
}

// Instantiates Peer<State>::run for the job.
template <template <class> class Peer>
static int run_with_state(const bench_job *job) {
  switch (job->op) {
    case PKM_ANY: return Peer<Any>::run(*job);
    case PKM_COUNT: return Peer<Count>::run(*job);
    case PKM_MEAN: return Peer<Mean>::run(*job);
    case PKM_VAR: return Peer<Variance>::run(*job);
    case SUMMARY: return Peer<Summary>::run(*job);
    default: return job->value_bytes == 8 ? Peer<Sum<double>>::run(*job) : Peer<Sum<float>>::run(*job);
  }
}

#endif
