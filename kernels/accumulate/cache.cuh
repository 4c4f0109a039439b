// A crowded cell would fill its owner's runs in an exchange, and so would a long run of rows. The sender keeps such
// cells in a cache: a hash table whose entries are places of its own table.
#ifndef KERNELS_ACCUMULATE_CACHE_CUH
#define KERNELS_ACCUMULATE_CACHE_CUH

#include "kernels/accumulate/block_table.cuh"
#include "kernels/read/values.cuh"

constexpr unsigned MOST_PROBES = 16;
constexpr unsigned SEEN_SHIFT = 8;
constexpr unsigned TALLY_SHIFT = 13;
constexpr unsigned MOST_WEAR = PKMI_CACHE_PLACES / 4;

static __shared__ struct {
  pkmi_u32 seen[1 << SEEN_SHIFT];  // cells of rows that did not fit their runs. One that is seen twice is crowded
  unsigned has_crowded;
  unsigned wear;  // the entries that runs of rows have taken, and the claims that have failed
} cache;

// The first threads of the block call it, before a barrier.
static PKMI_DEVICE void reset_cache() {
  if (threadIdx.x < 1 << SEEN_SHIFT) cache.seen[threadIdx.x] = NO_TAG;
  if (threadIdx.x == 0) cache.has_crowded = cache.wear = 0;
}

static __device__ __noinline__ void empty_cache(const pkmi_accumulation &step) {
  flush_table(step, table.layout.places);
  reset_cache();
}

static PKMI_DEVICE bool is_cache_worn() { return *(volatile unsigned *)&cache.wear >= MOST_WEAR; }

// It is even, so that one load takes the first two.
static PKMI_DEVICE unsigned first_probe(pkmi_u32 cell) { return (cell * 0x9E3779B9U >> (33 - PKMI_CACHE_SHIFT)) * 2; }

static PKMI_DEVICE unsigned hash_of(pkmi_u32 cell, unsigned bits) { return cell * 0x85EBCA6BU >> (32 - bits); }

enum Claim { SAMPLED, OVERFLOWED, IN_RUNS };

// The cell's entry, claimed if need be; or NO_TAG.
static __device__ __noinline__ unsigned claim_entry(pkmi_u32 cell, Claim why) {
  if (why == OVERFLOWED && atomicExch(&cache.seen[hash_of(cell, SEEN_SHIFT)], cell) != cell) return NO_TAG;
#pragma unroll 1
  for (unsigned probe = 0; probe < MOST_PROBES; probe++) {
    unsigned entry = (first_probe(cell) + probe) % PKMI_CACHE_PLACES;
    pkmi_u32 tag = *(volatile pkmi_u32 *)&table.tags[entry];
    if (tag == NO_TAG) tag = atomicCAS(&table.tags[entry], NO_TAG, cell);
    if (tag == NO_TAG) atomicAdd(why == IN_RUNS ? &cache.wear : &cache.has_crowded, 1);
    if (tag == NO_TAG || tag == cell) return entry;
  }
  atomicAdd(&cache.wear, 1);
  return NO_TAG;
}

// The lanes of a run would all race for one entry, so the first of them claims it for the others.
static __device__ __noinline__ unsigned claim_for_run(pkmi_u32 cell) {
  unsigned peers = __match_any_sync(__activemask(), cell);
  unsigned first = __ffs((int)peers) - 1;
  return __shfl_sync(peers, lane() == first ? claim_entry(cell, IN_RUNS) : 0, (int)first);
}

// Each of these returns the rows that it found entries for, and gives them their places instead of their cells.
template <class Raw>
static PKMI_DEVICE unsigned find_crowded(Values<Raw> *chunk) {
  constexpr int ROWS = Values<Raw>::ROWS;
  if (!*(volatile unsigned *)&cache.has_crowded) return 0;
  unsigned places = table.layout.places;
  unsigned found = 0;
  EACH_ROW(j) {
    unsigned entry = first_probe(chunk->cell[j]);
    pkmi_u64 tags = *(volatile pkmi_u64 *)&table.tags[entry];
    bool is_second = (pkmi_u32)(tags >> 32) == chunk->cell[j];
    if (!is_second && (pkmi_u32)tags != chunk->cell[j]) continue;
    found |= 1U << j;
    chunk->cell[j] = places + entry + is_second;
  }
  return found & chunk->alive;
}

template <class Raw>
static PKMI_DEVICE unsigned claim_entries(Values<Raw> *chunk, unsigned rows, Claim why) {
  constexpr int ROWS = Values<Raw>::ROWS;
  unsigned places = table.layout.places;
  pkmi_u32 cell = NO_TAG;
  unsigned entry = NO_TAG;
  EACH_ROW(j) {
    if (!(rows >> j & 1)) continue;
    if (chunk->cell[j] != cell)
      entry = why == IN_RUNS ? claim_for_run(chunk->cell[j]) : claim_entry(chunk->cell[j], why);
    cell = entry == NO_TAG ? NO_TAG : chunk->cell[j];
    if (entry == NO_TAG) {
      rows &= ~(1U << j);
    } else {
      chunk->cell[j] = places + entry;
    }
  }
  return rows;
}

// A cell with a few thousandths of the rows fits its owner's runs, but makes the owner's atomics collide. So the block
// begins by tallying a tile's cells, in `tallies`. Looking in the cache costs every row, and is worth it only if some
// cell is very crowded.
template <Reading READING, class Raw>
static __device__ __noinline__ void sample_crowded(const pkmi_accumulation &step, const Reader &reader, pkmi_u64 tile,
                                                   unsigned *tallies) {
  constexpr int ROWS = Values<Raw>::ROWS;
  constexpr unsigned CROWDED = 8, VERY_CROWDED = 20;
  Values<Raw> chunk = {};
  for (unsigned i = threadIdx.x; i < 1 << TALLY_SHIFT; i += PKMI_SWEEP_THREADS) tallies[i] = 0;
  unsigned within_tile = threadIdx.x / PKMI_LANES * PKMI_LANES * ROWS;
  read_values<READING>(reader, step.accumulator, tile + within_tile, &chunk);
  if (is_in_runs(chunk)) chunk.alive = 0;
  __syncthreads();
  EACH_ROW(j)
    if (chunk.alive >> j & 1) atomicAdd(&tallies[hash_of(chunk.cell[j], TALLY_SHIFT)], 1);
  __syncthreads();
  unsigned crowded = 0;
  unsigned very_crowded = 0;
  EACH_ROW(j) {
    unsigned tally = tallies[hash_of(chunk.cell[j], TALLY_SHIFT)];
    crowded |= (unsigned)(tally >= CROWDED) << j;
    very_crowded |= (unsigned)(tally >= VERY_CROWDED) << j;
  }
  if (!__syncthreads_or(very_crowded & chunk.alive)) return;
  // The most crowded go first, and so get the entries that a look finds.
  claim_entries(&chunk, very_crowded & chunk.alive, SAMPLED);
  __syncthreads();
  claim_entries(&chunk, crowded & ~very_crowded & chunk.alive, SAMPLED);
}

#endif
