// The few rows that do not fit their runs in an exchange. They need a trip to the planes, for which the whole grid
// would wait, so the sender only queues them. A warp that has time to spare takes them in the next round.
#ifndef KERNELS_ACCUMULATE_OVERFLOW_CUH
#define KERNELS_ACCUMULATE_OVERFLOW_CUH

#include "kernels/accumulate/cache.cuh"
#include "kernels/accumulate/leftovers.cuh"

constexpr unsigned MOST_QUEUED = 64;
constexpr unsigned QUEUED_BY_CHANCE = 32;  // more rows than this in a round have a crowded cell among them

// One for even rounds, and one for odd.
static __shared__ struct {
  unsigned length;  // the rows that have asked for room
  struct {
    pkmi_u64 bits;
    pkmi_u32 cell, row;
  } rows[MOST_QUEUED];
} queues[2];

// Returns the rows that the queue has no room for.
template <class Raw>
static PKMI_DEVICE unsigned queue_rows(unsigned round, const Values<Raw> &chunk, unsigned rows, pkmi_u32 first_row) {
  constexpr int ROWS = Values<Raw>::ROWS;
  unsigned at = atomicAdd(&queues[round % 2].length, __popc(rows));
  EACH_ROW(j) {
    if (!(rows >> j & 1) || at >= MOST_QUEUED) continue;
    queues[round % 2].rows[at++] = {bits_of(chunk.raw[j]), chunk.cell[j], first_row + j * PKMI_LANES};
    rows &= ~(1U << j);
  }
  return rows;
}

static __device__ __noinline__ void drain_queue(const pkmi_accumulation &step, unsigned round) {
  unsigned length = min(queues[round % 2].length, MOST_QUEUED);
  for (unsigned i = lane(); i < length; i += PKMI_LANES) {
    auto queued = queues[round % 2].rows[i];
    if (length > QUEUED_BY_CHANCE) claim_entry(queued.cell, OVERFLOWED);
    add_past_table(step, Leftovers{1}, 1, queued.cell, queued.bits, queued.row);
  }
  __syncwarp();
  if (lane() == 0) queues[round % 2].length = 0;
}

#endif
