// Top-n of each row. A warp takes a tile's best words one by one from its lanes' tournaments, for as long as they
// beat the list that it keeps. Where warps share a row, their lists are merged afterwards.
#include <packmin/dense/relay.cuh>

#include "kernels/dense/launch.h"
#include "kernels/dense/tournament.cuh"
#include "kernels/grid.cuh"

// Measured on an H100: see the launch-shape sweep of bench/dense.
constexpr unsigned TOP_WARPS = 2;

template <class Key>
static PKMI_DEVICE Key least_of_lanes(Key key, unsigned lanes) {
#if __CUDA_ARCH__ >= 800
  if constexpr (sizeof(Key) == 4) {
    if (lanes == PKMI_FAN) return __reduce_min_sync(ALL_LANES, key);
  }
#endif
#pragma unroll
  for (unsigned step = 1; step < PKMI_FAN; step *= 2) {
    if (step >= lanes) break;
    key = min(key, __shfl_xor_sync(ALL_LANES, key, step));
  }
  return key;
}

// A row's best words so far, rising, in shared memory.
template <pkmi_family Family>
struct List {
  using Word = StateOf<Family>;
  using Key = KeyOf<Family>;
  static constexpr unsigned KEY_SHIFT = 64 - 8 * sizeof(Key);
  Word *words;
  unsigned room, count;

  static PKMI_DEVICE Word word(Key key, pkmi_u64 column) {
    return packed<Word>(pkmi_join(pkmi_family_mode(Family), PKM_MIN, (pkmi_u64)key << KEY_SHIFT, column + 1));
  }

  // What a key from a later column must be below.
  PKMI_DEVICE Key bound() const { return count < room ? ~Key(0) : (Key)(unpacked(words[room - 1]).hi >> KEY_SHIFT); }

  // The whole warp moves the worse words up, from the end.
  PKMI_DEVICE void insert(Word incoming) {
    count = min(count + 1, room);
    for (int i = (int)(count - 1 - pkmi_lane_id());; i -= PKMI_FAN) {
      Word before = i > 0 ? words[i - 1] : incoming;
      bool moves = pkm_wide_less(unpacked(incoming), unpacked(before));
      unsigned movers = __ballot_sync(ALL_LANES, moves);
      __syncwarp();
      if (pkmi_lane_id() <= (unsigned)__popc(movers)) words[i] = moves ? before : incoming;
      __syncwarp();
      if (movers != ALL_LANES) return;
    }
  }
};

// An integer type's worst value has the key that the tournament takes for none. Such elements lose to all that a list
// holds, so they fill what room is left, in order.
template <pkmi_family Family>
static PKMI_DEVICE void append_worst_values(const pkmi_dense_job &job, const pkmi_place &place, const pkmi_run &run,
                                            List<Family> *list) {
  auto is_worst = [&](unsigned i) {
    pkmi_u64 bits = pkmi_element(job.type, run.elements, i);
    pkmi_kind kind = pkmi_type_kind(job.type);
    return !pkmi_is_nan(kind, bits) && pkmi_key(kind, job.op, bits) == ~0ULL << List<Family>::KEY_SHIFT;
  };
#pragma unroll 1
  for (unsigned rank = 0; rank < place.lanes; rank++) {
#pragma unroll 1
    for (unsigned i = 0; rank == place.rank && i < run.count && list->count < list->room; i++) {
      if (is_worst(i)) list->words[list->count++] = list->word(Tournament<Family>::NONE, run.column + i);
    }
    list->count = __shfl_sync(ALL_LANES, list->count, (int)rank, (int)place.lanes);
  }
}

template <pkmi_family Family>
static PKMI_DEVICE void take_from_tile(const pkmi_dense_job &job, const pkmi_place &place, Tournament<Family> &lane,
                                       List<Family> *list) {
  using Key = KeyOf<Family>;
  if (__all_sync(ALL_LANES, list->count == 0)) {
    // Words come in order, so each row of the tile appends its own.
    unsigned earlier_in_row = ((1U << place.rank) - 1) << (pkmi_lane_id() - place.rank);
#pragma unroll 1
    for (unsigned round = 0; round < list->room; round++) {
      Key best = least_of_lanes(lane.best, place.lanes);
      unsigned holders = __ballot_sync(ALL_LANES, lane.best == best && best != lane.NONE);
      if (!holders) break;
      if (best == lane.NONE) continue;
      list->count++;
      if (lane.best == best && !(holders & earlier_in_row)) {
        list->words[round] = list->word(best, lane.run.column + lane.take(job.type));
      }
    }
  } else {
    for (Key best; (best = least_of_lanes(lane.best, PKMI_FAN)) < list->bound();) {
      unsigned winner = __ffs((int)__ballot_sync(ALL_LANES, lane.best == best)) - 1;
      pkmi_u64 column = pkmi_lane_id() == winner ? lane.run.column + lane.take(job.type) : 0;
      list->insert(list->word(best, pkmi_from_lane(column, winner)));
    }
  }
  if (!pkmi_is_float(pkmi_type_kind(job.type)) && __any_sync(ALL_LANES, list->count < list->room)) {
    append_worst_values(job, place, lane.run, list);
  }
}

static __host__ __device__ unsigned list_room(const pkmi_dense_job &job) {
  return (unsigned)pkmi_lesser(job.n, job.length);
}

// The shared memory that follows a tile: the lists, an odd number of words apart, and then the tournaments.
template <pkmi_family Family>
static __host__ __device__ unsigned lists_bytes(const pkmi_dense_job &job, const pkmi_tiling &tiling) {
  return (PKMI_FAN >> tiling.lane_bits) * (list_room(job) | 1) * (unsigned)sizeof(StateOf<Family>);
}

template <pkmi_family Family>
static __global__ void __launch_bounds__(PKMI_MOST_THREADS, 4)
    top_of_rows(const __grid_constant__ pkmi_tiles tiles, const __grid_constant__ pkmi_dense_job job, pkmi_u64 span,
                pkmi_u64 parts, StateOf<Family> *part_lists) {
  using Word = StateOf<Family>;
  pkmi_place place = pkmi_find_place(tiles, parts, blockIdx.x);
  if (place.rows == 0) return;
  Word *lists = (Word *)(pkmi_warp_memory(tiles) + tiles.staged_bytes);
  KeyOf<Family> *nodes = (KeyOf<Family> *)((char *)lists + lists_bytes<Family>(job, tiles.tiling));
  unsigned room = list_room(job);
  List<Family> list = {lists + place.row * (room | 1), room, 0};

  for (pkmi_u64 tile = place.part * span, end = pkmi_lesser(tile + span, tiles.tiling.tiles); tile < end; tile++) {
    Tournament<Family> lane = {nodes + pkmi_lane_id(), pkmi_stage(tiles, place, tile), by_value(job.op), 0, 0, 0};
    lane.build(job.type);
    take_from_tile(job, place, lane, &list);
    __syncwarp();
  }

  const Word empty = packed<Word>(PKM_WIDE_EMPTY);
  for (unsigned i = list.count + place.rank; i < room; i += place.lanes) list.words[i] = empty;
  __syncwarp();
  if (parts > 1) {
    Word *out = part_lists + (place.first_row * parts + place.part) * job.n;
    for (unsigned i = pkmi_lane_id(); i < job.n; i += PKMI_FAN) out[i] = i < room ? lists[i] : empty;
    return;
  }
  unsigned reciprocal = pkmi_reciprocal(job.n);
  with_family_type<Family>(job.type, [&](auto type) {
#pragma unroll 1
    for (unsigned i = pkmi_lane_id(); i < place.rows * job.n; i += PKMI_FAN) {
      unsigned row = pkmi_quotient(i, reciprocal);
      unsigned slot = i - row * job.n;
      Word word = slot < room ? lists[row * (room | 1) + slot] : empty;
      pkmi_put_result(Family, type, &job, job.totals, 0, place.first_row * job.n + i, unpacked(word));
    }
  });
}

// A warp merges up to 32 of a row's `lists`, one for each lane. The row's last merge writes its results.
template <pkmi_family Family>
static __global__ void merge_lists(const __grid_constant__ pkmi_dense_job job, const StateOf<Family> *from,
                                   pkmi_u64 lists, StateOf<Family> *to) {
  pkmi_u64 merges = pkmi_divide_up(lists, PKMI_FAN);
  for (pkmi_u64 warp = first_item() / PKMI_FAN; warp < job.rows * merges; warp += item_stride() / PKMI_FAN) {
    pkmi_u64 list = warp % merges * PKMI_FAN + pkmi_lane_id();
    pkmi_u64 at = (warp / merges * lists + list) * job.n;
    pkm_wide head = list < lists ? unpacked(from[at]) : PKM_WIDE_EMPTY;
    for (unsigned slot = 0; slot < job.n; slot++) {
      // Lists come in the order of their columns, so among equal upper halves the first that is not empty wins.
      pkmi_u64 least = least_of_lanes(head.hi, PKMI_FAN);
      unsigned holders = __ballot_sync(ALL_LANES, head.hi == least && !pkm_wide_is_empty(head));
      if (pkmi_lane_id() != (holders ? __ffs((int)holders) - 1U : 0)) continue;
      if (merges > 1) {
        to[warp * job.n + slot] = packed<StateOf<Family>>(head);
      } else {
        pkmi_put_result(Family, job.type, &job, job.totals, 0, warp * job.n + slot, head);
      }
      if (holders && slot + 1 < job.n) head = unpacked(from[++at]);
    }
  }
}

template <pkmi_family Family>
static cudaError_t launch_family(const pkmi_dense_job &job, const pkmi_dense_shape &shape, void *workspace,
                                 cudaStream_t stream) {
  using Word = StateOf<Family>;
  unsigned nodes_bytes = tournament_nodes(shape.tiling.run) * PKMI_FAN * (unsigned)sizeof(KeyOf<Family>);
  pkmi_tiles tiles = pkmi_describe_tiles(job.data, job.rows, job.pitch, pkmi_type_bytes(job.type), shape.tiling,
                                         lists_bytes<Family>(job, shape.tiling) + nodes_bytes);
  pkmi_u64 lists = pkmi_lists_in_row(&shape);
  Word *from = (Word *)workspace;
  cudaError_t error = pkmi_launch_warps(top_of_rows<Family>, tiles, lists, shape.warps ? shape.warps : TOP_WARPS,
                                        stream, job, shape.span, lists, from);
  while (!error && lists > 1) {
    pkmi_u64 merges = pkmi_divide_up(lists, PKMI_FAN);
    Word *to = from + job.rows * lists * job.n;
    error = launch(merge_lists<Family>, item_blocks(job.rows * merges * PKMI_FAN), ITEM_THREADS, 0, stream, job,
                   (const Word *)from, lists, to);
    from = to;
    lists = merges;
  }
  return error;
}

cudaError_t pkmi_launch_dense_top(const pkmi_dense_job *job, const pkmi_dense_shape *shape, void *workspace,
                                  cudaStream_t stream) {
  bool wide = pkmi_job_family(job) == PKMI_WIDE_WORDS;
  return (wide ? launch_family<PKMI_WIDE_WORDS> : launch_family<PKMI_NARROW_WORDS>)(*job, *shape, workspace, stream);
}
