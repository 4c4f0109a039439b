// Top-n in a block's own table with no atomics on its words. Survivors are chained to the thread that owns their cell,
// and once enough have gathered, each thread inserts its own. A cascade of CAS loops takes four times the instructions.
#ifndef KERNELS_CHAINS_CUH
#define KERNELS_CHAINS_CUH

#include "kernels/queue.cuh"

constexpr unsigned CHAIN_END = 0xFFFF;

struct Chains {
  void *words;
  unsigned *links;  // for each record, its cell above the number of the next record
  unsigned *heads;  // one for each thread
  unsigned *used;   // records asked for, which may be more than there is room for
  unsigned capacity;
};

// Takes pkmi_chain_bytes at `memory`. The caller synchronises the block.
template <int MODE>
static __device__ __forceinline__ Chains open_chains(void *memory, unsigned capacity) {
  unsigned *links = (unsigned *)pkmi_slot(MODE, memory, capacity);
  Chains chains = {memory, links, links + capacity, links + capacity + PKMI_SWEEP_THREADS, capacity};
  chains.heads[threadIdx.x] = CHAIN_END;
  if (threadIdx.x == 0) *chains.used = 0;
  return chains;
}

// Chains all of the chunk's survivors, or none if there is no room.
template <int MODE>
static __device__ __forceinline__ bool try_chain(const Chains &chains, const Chunk<MODE> &chunk) {
  constexpr int ROWS = Chunk<MODE>::ROWS;
  unsigned count = warp_sum(__popc(chunk.alive));
  unsigned first = __shfl_sync(ALL_LANES, lane() == 0 ? atomicAdd(chains.used, count) : 0, 0);
  if (first + count > chains.capacity) return false;
  // Records go in row by row, so that a warp's stores fall in different banks.
  EACH_ROW(j) {
    unsigned lanes = __ballot_sync(ALL_LANES, chunk.alive >> j & 1);
    unsigned at = first + __popc(lanes & ~(ALL_LANES << lane()));
    first += __popc(lanes);
    if (!(chunk.alive >> j & 1)) continue;
    pkmi_put(MODE, chains.words, at, chunk.word[j]);
    chains.links[at] = chunk.cell[j] << 16 | atomicExch(&chains.heads[chunk.cell[j] % PKMI_SWEEP_THREADS], at);
  }
  return true;
}

// pkm_offer_n for a cell's only user: each slot keeps the smaller word and passes the other on.
template <int MODE>
static __device__ __forceinline__ void insert_alone(void *slots, unsigned n, pkm_wide word) {
  if (!pkm_wide_less(word, pkmi_get(MODE, slots, n - 1))) return;
#pragma unroll 4
  for (unsigned i = 0; i < n; i++) {
    pkm_wide met = pkmi_get(MODE, slots, i);
    bool better = pkm_wide_less(word, met);
    if (better) pkmi_put(MODE, slots, i, word);
    word = better ? met : pkmi_equal(word, met) ? PKM_WIDE_EMPTY : word;
  }
}

// Empties the chains. The block is synchronised before and after.
template <int MODE>
static __device__ __forceinline__ void insert_chain(const Chains &chains, const pkm_table &table, void *own) {
  for (unsigned at = chains.heads[threadIdx.x]; at != CHAIN_END;) {
    unsigned link = chains.links[at];
    unsigned first = (link >> 16) * pkmi_shared_pitch(&table);
    insert_alone<MODE>(pkmi_slot(MODE, own, first), table.n, pkmi_get(MODE, chains.words, at));
    at = link & CHAIN_END;
  }
  chains.heads[threadIdx.x] = CHAIN_END;
  if (threadIdx.x == 0) *chains.used = 0;
}

#endif
