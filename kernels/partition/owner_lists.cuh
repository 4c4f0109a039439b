// Top-n in a block table, with no atomics on its words. Each cell is owned by one thread. A survivor is pushed onto its
// owner's linked list, and once enough have gathered, each thread inserts those on its list. A cascade of CAS loops
// takes four times the instructions.
#ifndef KERNELS_PARTITION_OWNER_LISTS_CUH
#define KERNELS_PARTITION_OWNER_LISTS_CUH

#include "kernels/select/queue.cuh"

constexpr unsigned LIST_END = 0xFFFF;

struct OwnerLists {
  void *words;
  unsigned *links;  // for each record, its cell in the upper 16 bits, and the next record's number
  unsigned *heads;  // one for each thread
  unsigned *used;   // records asked for, which may be more than there is room for
  unsigned capacity;
};

// Takes pkmi_owner_list_bytes at `memory`. The caller synchronises the block.
template <int MODE>
static PKMI_DEVICE OwnerLists open_owner_lists(void *memory, unsigned capacity) {
  unsigned *links = (unsigned *)pkmi_slot(MODE, memory, capacity);
  OwnerLists lists = {memory, links, links + capacity, links + capacity + PKMI_SWEEP_THREADS, capacity};
  lists.heads[threadIdx.x] = LIST_END;
  if (threadIdx.x == 0) *lists.used = 0;
  return lists;
}

// Pushes all of the chunk's survivors, or none if there is no room.
template <int MODE>
static PKMI_DEVICE bool try_push(const OwnerLists &lists, const Chunk<MODE> &chunk) {
  constexpr int ROWS = Chunk<MODE>::ROWS;
  unsigned count = warp_sum(__popc(chunk.alive));
  unsigned first = __shfl_sync(ALL_LANES, lane() == 0 ? atomicAdd(lists.used, count) : 0, 0);
  if (first + count > lists.capacity) return false;
  // Records go in row by row, so that a warp's stores fall in different banks.
  EACH_ROW(j) {
    unsigned lanes = __ballot_sync(ALL_LANES, chunk.alive >> j & 1);
    unsigned at = first + __popc(lanes & ~(ALL_LANES << lane()));
    first += __popc(lanes);
    if (!(chunk.alive >> j & 1)) continue;
    pkmi_put(MODE, lists.words, at, chunk.word[j]);
    lists.links[at] = chunk.cell[j] << 16 | atomicExch(&lists.heads[chunk.cell[j] % PKMI_SWEEP_THREADS], at);
  }
  return true;
}

// Empties the lists. The block is synchronised before and after.
template <int MODE>
static PKMI_DEVICE void insert_listed(const OwnerLists &lists, const pkm_table &table, void *block_table) {
  for (unsigned at = lists.heads[threadIdx.x]; at != LIST_END;) {
    unsigned link = lists.links[at];
    unsigned first = (link >> 16) * pkmi_shared_pitch(&table);
    pkmi_offer_alone(MODE, pkmi_slot(MODE, block_table, first), table.n, pkmi_get(MODE, lists.words, at));
    at = link & LIST_END;
  }
  lists.heads[threadIdx.x] = LIST_END;
  if (threadIdx.x == 0) *lists.used = 0;
}

#endif
