// Internal: prefixes across lanes, and across the tiles of a row, in the order of order.h.
//
// CUB's warp and device scans do not serve: they leave their order open, and the device's changes from run to run.
#ifndef PACKMIN_DENSE_RELAY_CUH
#define PACKMIN_DENSE_RELAY_CUH

#include <cub/util_ptx.cuh>

#include "tile.cuh"

// The inclusive scan of each set of `lanes` lanes.
template <class Rule, class State>
static PKMI_DEVICE State pkmi_scan_lanes(const Rule &rule, State state, unsigned rank, unsigned lanes) {
#pragma unroll 1
  for (unsigned step = 1; step < lanes; step *= 2) {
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
struct pkmi_mail {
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

// The levels at which a warp keeps a total for each lane.
static inline unsigned pkmi_levels(const pkmi_tiling &tiling) {
  unsigned levels = 0;
  for (pkmi_u64 count = tiling.tiles; count > 0 && tiling.tiles > 1; count /= PKMI_FAN) levels++;
  return levels;
}

// Notes a tile's total, and that of each group which it ends. If `wanted`, puts the earlier tiles before `prefix`.
//
// `known` is this lane's total at the lowest level, in shared memory. Totals from before the warp's part come by mail,
// which reductions post. A scan that shares rows follows a reduction, so it finds its mail waiting. A group's total is
// posted before any wait at a higher level, and only a part's last tile waits, so waits chain no deeper than the
// levels.
template <bool Scan, class Rule, class State>
static PKMI_DEVICE State pkmi_relay(const Rule &rule, const pkmi_tiles &tiles, const pkmi_place &place, pkmi_u64 tile,
                                    State *known, pkmi_u64 *workspace, State total, State prefix, bool wanted) {
  pkmi_u64 in_row = pkmi_totals_in_row(&tiles.tiling);
  pkmi_mail<State> mail = {workspace + 1, in_row};
  pkmi_u64 level_slot = place.first_row * in_row * mail.PIECES;
  pkmi_u64 first_own = Scan && tile != place.first_tile ? 0 : place.first_tile;
  unsigned lane = pkmi_lane_id();
  bool ends = true;
  for (pkmi_u64 index = tile, count = tiles.tiling.tiles;; index /= PKMI_FAN, count /= PKMI_FAN) {
    unsigned earlier = index % PKMI_FAN;
    if (ends && lane == earlier) {
      *known = total;
      if (!Scan && tiles.parts > 1) mail.post(level_slot + index, total);
    }
    ends &= earlier == PKMI_FAN - 1;
    if (index == 0 || !(ends || wanted)) return prefix;
    if (earlier > 0) {
      pkmi_u64 sibling = index - earlier + lane;
      if (sibling < first_own) mail.await(level_slot + sibling, known);
      State through = pkmi_scan_lanes(rule, lane < earlier + ends ? *known : rule.identity(), lane, earlier + ends);
      prefix = rule.combine(pkmi_from_lane(through, earlier - 1), prefix);
      if (ends) total = pkmi_from_lane(through, earlier);
    }
    level_slot += count;
    first_own /= PKMI_FAN;
    known += PKMI_FAN;
  }
}

#endif
