// Internal: prefixes across lanes, and across the tiles of a row, in the order of order.h.
//
// CUB's warp and device scans do not serve: they leave their order open, and the device's changes from run to run.
#ifndef PACKMIN_DENSE_LOOKBACK_CUH
#define PACKMIN_DENSE_LOOKBACK_CUH

#include <cub/util_ptx.cuh>

#include "tile.cuh"

// The inclusive scan of each set of `lanes` lanes.
template <class Rule, class State>
static PKMI_DEVICE State pkmi_scan_lanes(const Rule &rule, State state, unsigned rank, unsigned lanes) {
#pragma unroll sizeof(State) <= 8 ? PKMI_FAN_BITS : 1
  for (unsigned step = 1; step < PKMI_FAN; step *= 2) {
    if (step >= lanes) break;
    State earlier = cub::ShuffleUp<PKMI_FAN>(state, (int)step, 0, PKMI_WHOLE_WARP);
    if (rank >= step) state = rule.combine(earlier, state);
  }
  return state;
}

template <class State>
static PKMI_DEVICE State pkmi_from_lane(State state, unsigned lane) {
  return cub::ShuffleIndex<PKMI_FAN>(state, (int)lane, PKMI_WHOLE_WARP);
}

// Blocks take their work in the order in which they start. A warp waits only for earlier ones, so never for a block
// that has not started.
static PKMI_DEVICE pkmi_u64 pkmi_take_ticket(pkmi_u64 *workspace) {
  __shared__ pkmi_u64 ticket;
  if (threadIdx.x == 0) ticket = atomicAdd(workspace, 1ULL);
  __syncthreads();
  return ticket;
}

// A total travels as 32-bit pieces, `stride` slots apart. Each carries its own mark of arrival, so no fence is needed:
// a volatile access is a relaxed atomic one.
template <class State>
struct pkmi_tile_totals {
  static constexpr unsigned PIECES = (sizeof(State) + 3) / 4;
  volatile pkmi_u64 *slots;
  pkmi_u64 stride;

  PKMI_DEVICE void post(pkmi_u64 slot, const State &total) const {
    unsigned pieces[PIECES] = {};
    memcpy(pieces, &total, sizeof total);
    for (unsigned i = 0; i < PIECES; i++) slots[slot + i * stride] = 1ULL << 32 | pieces[i];
  }

  PKMI_DEVICE void await(pkmi_u64 slot, State *total) const {
    unsigned pieces[PIECES];
    for (;; __nanosleep(200)) {
      unsigned arrived = 1;
      for (unsigned i = 0; i < PIECES; i++) {
        pkmi_u64 found = slots[slot + i * stride];
        pieces[i] = (unsigned)found;
        arrived &= (unsigned)(found >> 32);
      }
      if (arrived) break;
    }
    memcpy((void *)total, pieces, sizeof *total);
  }
};

// A total that a lane keeps in shared memory, one for each level, with room for whole pieces.
template <class State>
struct alignas(alignof(State) < 4 ? 4 : alignof(State)) pkmi_known {
  State total;
};

static inline unsigned pkmi_levels(const pkmi_tiling &tiling) {
  unsigned levels = 0;
  for (pkmi_u64 count = tiling.tiles; count > 0 && tiling.tiles > 1; count /= PKMI_FAN) levels++;
  return levels;
}

// For a scan's second pass, whose tile totals have all arrived: starts to copy the totals that precede a tile.
template <class State>
static PKMI_DEVICE void pkmi_fetch_tile_totals(const pkmi_tiles &tiles, const pkmi_warp_work &work,
                                               const pkmi_u64 *workspace, pkmi_known<State> *known) {
  pkmi_u64 in_row = pkmi_totals_in_row(&tiles.tiling);
  const pkmi_u64 *slots = workspace + 1 + work.first_row * in_row * pkmi_tile_totals<State>::PIECES;
  for (unsigned index = (unsigned)work.first_tile, count = (unsigned)tiles.tiling.tiles; index > 0;
       index /= PKMI_FAN, count /= PKMI_FAN) {
    unsigned sibling = index - index % PKMI_FAN + pkmi_lane_id();
    for (unsigned i = 0; i < pkmi_tile_totals<State>::PIECES && sibling < index; i++) {
      pkmi_start_copy<unsigned>((unsigned *)known + i, slots + sibling + i * in_row);
    }
    slots += count;
    known += PKMI_FAN;
  }
}

// The lookback of a single-pass scan, in a fixed order. It notes a tile's total, and that of each node which the tile
// ends. If `wanted`, it combines the earlier tiles' totals with `prefix`.
//
// With a workspace, totals are also posted there, and those of tiles before `first_known` are awaited. A node's
// total is posted before any wait at a higher level, so the last tile of a node never waits for an earlier node.
template <class Rule, class State>
static PKMI_DEVICE State pkmi_lookback(const Rule &rule, const pkmi_tiles &tiles, pkmi_u64 row, unsigned tile,
                                       pkmi_known<State> *known, unsigned first_known, pkmi_u64 *workspace, State total,
                                       State prefix, bool wanted) {
  pkmi_u64 in_row = pkmi_totals_in_row(&tiles.tiling);
  pkmi_tile_totals<State> tile_totals = {workspace, in_row};
  pkmi_u64 level_slot = 1 + row * in_row * tile_totals.PIECES;
  unsigned lane = pkmi_lane_id();
  bool ends = true;
  for (unsigned index = tile, count = (unsigned)tiles.tiling.tiles;; index /= PKMI_FAN, count /= PKMI_FAN) {
    unsigned earlier = index % PKMI_FAN;
    if (ends && lane == earlier) {
      known->total = total;
      if (workspace) tile_totals.post(level_slot + index, total);
    }
    ends &= earlier == PKMI_FAN - 1;
    if (index == 0 || !(ends || wanted)) return prefix;
    if (earlier > 0) {
      unsigned sibling = index - earlier + lane;
      if (workspace && sibling < first_known) tile_totals.await(level_slot + sibling, &known->total);
      State through = lane < earlier + ends ? known->total : rule.identity();
      through = pkmi_scan_lanes(rule, through, lane, PKMI_FAN);
      prefix = rule.combine(pkmi_from_lane(through, earlier - 1), prefix);
      if (ends) total = pkmi_from_lane(through, earlier);
    }
    level_slot += count;
    first_known /= PKMI_FAN;
    known += PKMI_FAN;
  }
}

#endif
