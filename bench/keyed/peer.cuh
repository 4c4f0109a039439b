// What the hand-written keyed peers share. The op is a template argument, as it is fixed in such kernels.
#ifndef BENCH_KEYED_PEER_CUH
#define BENCH_KEYED_PEER_CUH

#include "bench/harness/device.cuh"
#include "bench/keyed/keyed.h"

constexpr unsigned NO_ROW = ~0U;

// Takes an array off the front of the scratch, in a peer's own copy of the job.
template <class Item>
static Item *take_scratch(bench_job &job, u64 count) {
  Item *items = (Item *)job.scratch;
  size_t bytes = (count * sizeof(Item) + 255) / 256 * 256;
  MUST(bytes <= job.scratch_bytes ? cudaSuccess : cudaErrorMemoryAllocation);
  job.scratch += bytes;
  job.scratch_bytes -= bytes;
  return items;
}

// Instantiates Peer<Value, OP>::run for the job.
template <template <class, int> class Peer, class Value>
static int run_with_op(const bench_job *job) {
  switch (job->op) {
    case PKM_MIN: return Peer<Value, PKM_MIN>::run(*job);
    case PKM_MAX: return Peer<Value, PKM_MAX>::run(*job);
    case PKM_FIRST: return Peer<Value, PKM_FIRST>::run(*job);
    default: return Peer<Value, PKM_LAST>::run(*job);
  }
}

template <template <class, int> class Peer>
static int run_peer(const bench_job *job) {
  if (job->rows >= NO_ROW) return 0;
  return job->value_bytes == 8 ? run_with_op<Peer, double>(job) : run_with_op<Peer, float>(job);
}

// A peer by offsets is given each row's cell, made beforehand.
static __device__ __forceinline__ unsigned cell_of_row(const bench_job &job, u64 row) {
  if (job.source == BY_PIXEL) return cell_at(job, __ldcs(job.x + row), __ldcs(job.y + row));
  return job.source == BY_LONG_INDEX ? (unsigned)__ldcs(job.long_index + row) : __ldcs(job.index + row);
}

template <class Item>
static __device__ __forceinline__ Item from_lane(unsigned lanes, Item item, int lane) {
  unsigned words[(sizeof item + 3) / 4] = {};
  memcpy(words, &item, sizeof item);
  for (unsigned &word : words) word = __shfl_sync(lanes, word, lane);
  memcpy(&item, words, sizeof item);
  return item;
}

// Joins the items of the active lanes that share a slot, and returns true in the lowest of them, which gets the whole.
// Those lanes form a list, and each round doubles the stretch of it that a lane has joined.
template <class Item, class Join>
static __device__ __forceinline__ bool combine_in_warp(unsigned slot, Item &item, Join join) {
  unsigned lane = threadIdx.x % 32;
  unsigned lanes = __activemask();
  unsigned same = __match_any_sync(lanes, slot);
  int next = __ffs((int)(same & ~1U << lane)) - 1;
  while (__any_sync(lanes, next >= 0)) {
    int from = next >= 0 ? next : (int)lane;
    Item other = from_lane(lanes, item, from);
    if (next >= 0) item = join(item, other);
    next = __shfl_sync(lanes, next, from);
  }
  return (int)lane == __ffs((int)same) - 1;
}

// Calls visit(cell, value, row) for every row. Under last, it starts from the end, where the winners are.
template <class Value, int OP, class Visit>
static void each_row(bench_job job, Visit visit) {
  each(job.rows, [=] __device__(u64 i) {
    u64 row = OP == PKM_LAST ? job.rows - 1 - i : i;
    Value value = __ldcs((const Value *)job.values + row);
    visit(cell_of_row(job, row), value, (unsigned)row);
  });
}

template <class Value>
static __device__ __forceinline__ void put_result(const bench_job &job, u64 slot, Value value, unsigned row) {
  ((Value *)job.out_values)[slot] = row == NO_ROW ? (Value)NAN : value;
  job.out_positions[slot] = row == NO_ROW ? -1 : (int64_t)row;
}

// The usual order-preserving bits of a float, and their inverse.
template <int OP>
static __device__ __forceinline__ unsigned sortable(float value) {
  unsigned bits = __float_as_uint(value);
  return (bits ^ (((int)bits >> 31) | 0x80000000U)) ^ (OP == PKM_MAX ? ~0U : 0);
}

template <int OP>
static __device__ __forceinline__ u64 sortable(double value) {
  u64 bits = __double_as_longlong(value);
  return (bits ^ (((long long)bits >> 63) | 1ULL << 63)) ^ (OP == PKM_MAX ? ~0ULL : 0);
}

template <int OP>
static __device__ __forceinline__ float from_sortable(unsigned key) {
  key ^= OP == PKM_MAX ? ~0U : 0;
  return __uint_as_float(key >> 31 ? key ^ 0x80000000U : ~key);
}

template <int OP>
static __device__ __forceinline__ double from_sortable(u64 key) {
  key ^= OP == PKM_MAX ? ~0ULL : 0;
  return __longlong_as_double((long long)(key >> 63 ? key ^ 1ULL << 63 : ~key));
}

#endif
