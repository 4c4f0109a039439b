// A warp's queue of surviving rows, in shared memory, so that only full warps make the slow trip to the table.
#ifndef KERNELS_SELECT_QUEUE_CUH
#define KERNELS_SELECT_QUEUE_CUH

#include "kernels/select/words.cuh"

// An odd number of 32-bit fields, so that neighbouring entries fall in different banks.
template <int MODE>
struct Entry {
  pkmi_u32 cell;
  pkmi_u32 digits[MODE & PKMI_WIDE ? 4 : 2];
};

// Where a queue drains to. A block table follows the queues in shared memory.
enum Target { TABLE, LOCKED_TABLE, BLOCK_TABLE };

template <int MODE, Target TARGET>
struct Queue {
  Entry<MODE> *entries;
  unsigned length;
};

extern __shared__ uint4 shared[];

template <int MODE, Target TARGET>
static PKMI_DEVICE Queue<MODE, TARGET> open_queue(unsigned warp) {
  return {(Entry<MODE> *)shared + (size_t)warp * pkmi_queue_entries(MODE), 0};
}

static PKMI_DEVICE uint4 *after(void *start, unsigned bytes) { return (uint4 *)((char *)start + bytes); }

template <int MODE>
static PKMI_DEVICE uint4 *beyond_queues() {
  return after(shared, pkmi_queue_bytes(MODE));
}

// Looks at the call's table go through L1, which keeps the rows of a crowded cell from queueing at one L2 slice.
// docs/proofs.md states what that assumes, and a build can do without.
#ifdef PKM_NO_L1_LOOKS
constexpr int TABLE_LOOK = 0;
#else
constexpr int TABLE_LOOK = PKMI_NEAR_LOOK;
#endif

// Offers the last `count` entries, one to a lane.
template <int MODE, Target TARGET>
static PKMI_DEVICE void drain(const pkmi_select &select, Queue<MODE, TARGET> *queue, unsigned count) {
  queue->length -= count;
  __syncwarp();
  if (lane() < count) {
    Entry<MODE> entry = queue->entries[queue->length + lane()];
    pkm_wide word = pkmi_lift((pkmi_u64)entry.digits[0] << 32 | entry.digits[1]);
    if constexpr (MODE & PKMI_WIDE) word.lo = (pkmi_u64)entry.digits[2] << 32 | entry.digits[3];
    if (TARGET == BLOCK_TABLE) {
      unsigned first = entry.cell * pkmi_shared_pitch(&select.table);
      pkmi_offer_lock_free(MODE | PKMI_NEAR_LOOK | PKMI_CAS_LOOP, pkmi_slot(MODE, beyond_queues<MODE>(), first),
                           select.table.n, word);
    } else {
      // Testing the pointer too keeps the lock's set-up from being hoisted out of the sweep, where it would spill.
      pkmi_offer_to_cell(MODE | TABLE_LOOK, TARGET == LOCKED_TABLE && select.locks, &select, entry.cell, word);
    }
  }
  __syncwarp();
}

// Queues a chunk's survivors, lane by lane, draining whenever 32 are waiting.
template <int MODE, Target TARGET>
static PKMI_DEVICE void enqueue(const pkmi_select &select, Queue<MODE, TARGET> *queue, const Chunk<MODE> &chunk) {
  constexpr int ROWS = Chunk<MODE>::ROWS;
  unsigned end = warp_running_sum(__popc(chunk.alive));
  unsigned start = end - __popc(chunk.alive);
  unsigned total = __shfl_sync(ALL_LANES, end, PKMI_LANES - 1);

  // Each round takes the next lanes whose survivors all fit. One round is usual.
  for (unsigned done = 0; done < total;) {
    unsigned room = done + pkmi_queue_entries(MODE) - queue->length;
    unsigned taken = start >= done && end <= room ? chunk.alive : 0;
    Entry<MODE> *entry = queue->entries + (queue->length + start - done);
    EACH_ROW(j) {
      if (taken >> j & 1) {
        entry->cell = chunk.cell[j];
        EACH_DIGIT(i) entry->digits[i] = digit(chunk.word[j], i);
        entry++;
      }
    }
    unsigned reached = total;
    if (total > room) reached = __shfl_sync(ALL_LANES, start, __popc(__ballot_sync(ALL_LANES, end <= room)));
    queue->length += reached - done;
    done = reached;
    while (queue->length >= PKMI_LANES) drain(select, queue, PKMI_LANES);
  }
}

#endif
