// Internal: the one kernel that reduces and scans rows, for the library's operators and for users'.
// A Rule has:
//
//   State, identity(), combine(earlier, later)
//   with_type(body)                          calls body(type), so that loops are compiled for each type of element
//   lift(type, elements, i, column)          the state of one element
//   append(type, state, elements, i, column) combines a state that was lifted with the next element
//   carry(row)                               what precedes a row
//   put_running(type, row, index, state), put_total(row, state)
#ifndef PACKMIN_DENSE_KERNEL_CUH
#define PACKMIN_DENSE_KERNEL_CUH

#include "lookback.cuh"

// The total of a lane's strip. A scan also keeps each step in `running`.
template <bool Scan, class Rule, class State>
static PKMI_DEVICE State pkmi_fold_strip(const Rule &rule, const pkmi_strip &strip, State *running) {
  State state = rule.identity();
  if (strip.count == 0) return state;
  rule.with_type([&](auto type) {
    state = rule.lift(type, strip.elements, 0, strip.column);
    if (Scan) running[0] = state;
    PKMI_UNROLL(Rule::unrolling(decltype(type)()))
    for (unsigned i = 1; i < strip.count; i++) {
      state = rule.append(type, state, strip.elements, i, strip.column + i);
      if (Scan) running[i] = state;
    }
  });
  return state;
}

// Writes a tile's results out in whole lines, neighbouring lanes to neighbouring addresses.
template <class Rule, class State>
static PKMI_DEVICE void pkmi_put_tile(const Rule &rule, const pkmi_tiling &tiling, const pkmi_warp_work &work,
                                      pkmi_u64 tile, const State *running) {
  unsigned columns = pkmi_tile_columns(&tiling, tile);
  if (columns == 0) return;
  pkmi_u64 first = work.first_row * tiling.length + pkmi_tile_start(&tiling, tile);
  unsigned gap = (tiling.strip << tiling.lane_bits) - columns;
  unsigned reciprocal = pkmi_reciprocal(columns);
  unsigned count = work.rows * columns;
  unsigned start = pkmi_lane_id() - (unsigned)(first % PKMI_FAN);
  rule.with_type([&](auto type) {
    auto put = [&](unsigned i) {
      unsigned row = pkmi_quotient(i, reciprocal);
      rule.put_running(type, work.first_row + row, first + i, running[i + row * gap]);
    };
    if (start < count) put(start);
    PKMI_UNROLL((Rule::unrolling(decltype(type)()) + 1) / 2)
    for (unsigned i = start + PKMI_FAN; i < count; i += PKMI_FAN) put(i);
  });
}

// After its tile, a warp's shared memory holds a scan's running states, and then the totals that it knows.
template <bool Scan, class State>
static __host__ __device__ __forceinline__ unsigned pkmi_running_bytes(const pkmi_tiling &tiling) {
  return Scan ? PKMI_FAN * tiling.strip * (unsigned)sizeof(State) : 0;
}

template <bool Scan, class Rule, class State>
static PKMI_DEVICE void pkmi_fold_tile(const Rule &rule, const pkmi_tiles &tiles, const pkmi_warp_work &work,
                                       pkmi_u64 tile, State *running, pkmi_known<State> *known, pkmi_u64 *workspace) {
  const pkmi_tiling &tiling = tiles.tiling;
  pkmi_strip strip = pkmi_await_strip(tiles, work, tile);
  State *own_running = running + pkmi_lane_id() * tiling.strip;
  State own = pkmi_fold_strip<Scan>(rule, strip, own_running);
  __syncwarp();
  if (tile + 1 < work.end_tile) pkmi_fetch_tile(tiles, work, tile + 1);

  // Everything before the strip. A reduction needs it only in a row's last tile.
  State through = pkmi_scan_lanes(rule, own, work.rank, work.lanes);
  State prefix = cub::ShuffleUp<PKMI_FAN>(through, 1, 0, PKMI_WHOLE_WARP);
  if (work.rank == 0) prefix = rule.identity();
  bool wanted = Scan || tile == tiling.tiles - 1;
  if (tiling.tiles > 1) {
    unsigned first_known = Scan && tile != work.first_tile ? 0 : (unsigned)work.first_tile;
    State total = pkmi_from_lane(through, PKMI_FAN - 1);
    prefix = pkmi_lookback(rule, tiles, work.first_row, (unsigned)tile, known, first_known, workspace, total, prefix,
                           wanted);
  }

  if (wanted && work.row < work.rows) {
    pkmi_u64 row = work.first_row + work.row;
    prefix = rule.combine(rule.carry(row), prefix);
    bool ends_row = strip.column + strip.count == tiling.length && (strip.count > 0 || work.rank == 0);
    if (ends_row) rule.put_total(row, rule.combine(prefix, own));
  }
  if constexpr (Scan) {
    PKMI_UNROLL(sizeof(State) <= 16 ? 4 : 1)
    for (unsigned i = 0; i < strip.count; i++) own_running[i] = rule.combine(prefix, own_running[i]);
    __syncwarp();
    pkmi_put_tile(rule, tiling, work, tile, running);
  }
}

// Warps that share rows have either a `workspace` for their tile totals, or a first pass's, in which all have
// `arrived`.
template <bool Scan, class Rule>
static __global__ void __launch_bounds__(PKMI_MOST_THREADS, sizeof(typename Rule::State) <= 8 ? 4 : 1)
    pkmi_fold_rows(const __grid_constant__ pkmi_tiles tiles, const __grid_constant__ Rule rule, pkmi_u64 *workspace,
                   const pkmi_u64 *arrived) {
  using State = typename Rule::State;
  // A second pass starts at the end, which the first has left in the cache.
  pkmi_u64 block = Scan && arrived ? gridDim.x - 1 - blockIdx.x : blockIdx.x;
  pkmi_warp_work work = pkmi_find_work(tiles, workspace ? pkmi_take_ticket(workspace) : block);
  if (work.rows == 0) return;
  char *running = pkmi_warp_memory(tiles) + tiles.staged_bytes;
  auto *known = (pkmi_known<State> *)(running + pkmi_running_bytes<Scan, State>(tiles.tiling)) + pkmi_lane_id();
  pkmi_fetch_tile(tiles, work, work.first_tile);
  if (Scan && arrived) pkmi_fetch_tile_totals(tiles, work, arrived, known);
  for (pkmi_u64 tile = work.first_tile; tile < work.end_tile; tile++) {
    pkmi_fold_tile<Scan>(rule, tiles, work, tile, (State *)running, known, workspace);
  }
}

// Queues the work. `workspace` has pkmi_tile_totals_bytes.
template <bool Scan, class Rule>
static cudaError_t pkmi_launch_fold(const Rule &rule, const void *data, pkmi_u64 rows, pkmi_u64 pitch,
                                    unsigned element_bytes, pkmi_dense_shape shape, void *workspace,
                                    cudaStream_t stream) {
  using State = typename Rule::State;
  size_t totals_bytes = pkmi_tile_totals_bytes(&shape, rows, sizeof(State));
  pkmi_u64 *tile_totals = nullptr;
  const pkmi_u64 *arrived = nullptr;
  cudaError_t error = cudaSuccess;
  if (totals_bytes && Scan && shape.two_passes) {
    error = pkmi_launch_fold<false>(rule, data, rows, pitch, element_bytes, shape, workspace, stream);
    arrived = (pkmi_u64 *)workspace;
    shape.span = 1;  // with no ticket to repay, writes are best kept together
  } else if (totals_bytes) {
    error = cudaMemsetAsync(workspace, 0, totals_bytes, stream);
    tile_totals = (pkmi_u64 *)workspace;
  }
  if (error != cudaSuccess) return error;
  unsigned known_bytes = PKMI_FAN * pkmi_levels(shape.tiling) * (unsigned)sizeof(pkmi_known<State>);
  pkmi_tiles tiles = pkmi_describe_tiles(data, rows, pitch, element_bytes, shape,
                                         pkmi_running_bytes<Scan, State>(shape.tiling) + known_bytes);
  // Then the part that a scan waits for started a whole column of parts earlier.
  tiles.across = Scan && tile_totals;
  return pkmi_launch_warps(pkmi_fold_rows<Scan, Rule>, tiles, shape.warps, stream, rule, tile_totals, arrived);
}

#endif
