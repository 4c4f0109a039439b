// A warp's queue of surviving rows, in shared memory, so that only full warps make the slow trip to the table.
#ifndef KERNELS_QUEUE_CUH
#define KERNELS_QUEUE_CUH

#include "kernels/chunk.cuh"

#ifndef LOOK
#define LOOK PKMI_NEAR_LOOK
#endif

// An odd number of 32-bit fields, so that neighbouring entries fall in different banks.
template <int MODE>
struct Entry {
  pkmi_u32 cell;
  pkmi_u32 digits[MODE & PKMI_WIDE ? 4 : 2];
};

template <int MODE>
struct Queue {
  Entry<MODE> *entries;
  unsigned length;
};

// The queues take the first pkmi_queue_bytes of shared memory.
template <int MODE>
static __device__ __forceinline__ Queue<MODE> queue_of(void *shared, unsigned warp) {
  return {(Entry<MODE> *)shared + (size_t)warp * PKMI_QUEUE_ENTRIES, 0};
}

// Settles the last `count` entries, one to a lane. Looks go through L1, which keeps the rows of a crowded cell from
// queueing at one L2 slice; docs/architecture.md states what that assumes.
template <int MODE>
static __device__ __forceinline__ void drain(const pkmi_job &job, void *table, Queue<MODE> *queue, unsigned count) {
  queue->length -= count;
  __syncwarp();
  if (threadIdx.x % PKMI_LANES < count) {
    Entry<MODE> entry = queue->entries[queue->length + threadIdx.x % PKMI_LANES];
    pkm_wide word = pkmi_lift((pkmi_u64)entry.digits[0] << 32 | entry.digits[1]);
    if constexpr (MODE & PKMI_WIDE) word.lo = (pkmi_u64)entry.digits[2] << 32 | entry.digits[3];
    pkmi_settle(MODE | LOOK, &job, table, entry.cell, word);
  }
  __syncwarp();
}

// Queues a chunk's survivors, lane by lane, draining whenever 32 are waiting.
template <int MODE>
static __device__ __forceinline__ void enqueue(const pkmi_job &job, void *table, Queue<MODE> *queue,
                                               const Chunk<MODE> &chunk) {
  constexpr int ROWS = Chunk<MODE>::ROWS;
  unsigned end = __popc(chunk.alive);
#pragma unroll
  for (unsigned apart = 1; apart < PKMI_LANES; apart *= 2) {
    unsigned below = __shfl_up_sync(ALL_LANES, end, apart);
    if (threadIdx.x % PKMI_LANES >= apart) end += below;
  }
  unsigned start = end - __popc(chunk.alive);
  unsigned total = __shfl_sync(ALL_LANES, end, PKMI_LANES - 1);

  // Each round takes the next lanes whose survivors all fit. One round is usual.
  for (unsigned done = 0; done < total;) {
    unsigned room = done + PKMI_QUEUE_ENTRIES - queue->length;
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
    while (queue->length >= PKMI_LANES) drain<MODE>(job, table, queue, PKMI_LANES);
  }
}

#endif
