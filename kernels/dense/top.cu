// Top-n of each row. A warp takes a tile's best words one by one from its lanes' tournaments, for as long as they
// beat the list that it keeps. Where warps share a row, their lists are merged afterwards.
#include <packmin/detail/dense/lookback.cuh>

#include "kernels/common/grid.cuh"
#include "kernels/dense/tournament.cuh"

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
// holds, so they fill what room is left, in order. The tournament has overwritten the tile, so they are read again.
template <pkmi_family Family>
static PKMI_DEVICE void append_worst_values(const pkmi_dense_job &job, const pkmi_warp_work &work,
                                            const pkmi_strip &strip, List<Family> *list) {
  pkmi_kind kind = pkmi_type_kind(job.type);
  pkmi_u64 first = (work.first_row + work.row) * job.pitch + strip.column;
#pragma unroll 1
  for (unsigned rank = 0; rank < work.lanes; rank++) {
#pragma unroll 1
    for (unsigned i = 0; rank == work.rank && i < strip.count && list->count < list->room; i++) {
      pkmi_u64 bits = pkmi_element(job.type, job.data, first + i);
      if (pkmi_is_nan(kind, bits) || pkmi_key(kind, job.op, bits) != ~0ULL << list->KEY_SHIFT) continue;
      list->words[list->count++] = list->word(Tournament<Family>::NONE, strip.column + i);
    }
    list->count = __shfl_sync(ALL_LANES, list->count, (int)rank, (int)work.lanes);
  }
}

// Words come in order, so each row of the tile simply appends its own.
template <pkmi_family Family>
static PKMI_DEVICE void start_lists(const pkmi_warp_work &work, pkmi_u64 column, Tournament<Family> &lane,
                                    List<Family> *list) {
  // The lanes of this row up to this one. The shuffle only stops the compiler from working it out in every round.
  unsigned own = 1U << pkmi_lane_id();
  unsigned rivals = pkmi_from_lane(2 * own - (own >> work.rank), pkmi_lane_id());
#pragma unroll 1
  for (unsigned round = 0; round < list->room; round++) {
    KeyOf<Family> best = least_of_lanes(lane.best, work.lanes);
    unsigned holders = __ballot_sync(ALL_LANES, lane.best == best && best != lane.NONE);
    if (!holders) break;
    list->count += best != lane.NONE;
    if ((holders & rivals) == own) list->words[round] = list->word(best, column + lane.take());
  }
}

// For a row's later tiles, which have the warp to themselves.
template <pkmi_family Family>
static PKMI_DEVICE void improve_list(pkmi_u64 column, Tournament<Family> &lane, List<Family> *list) {
  for (KeyOf<Family> best; (best = least_of_lanes(lane.best, PKMI_FAN)) < list->bound();) {
    unsigned winner = __ffs((int)__ballot_sync(ALL_LANES, lane.best == best)) - 1;
    unsigned taken = pkmi_lane_id() == winner ? lane.take() : 0;
    list->insert(list->word(best, pkmi_from_lane(column + taken, winner)));
  }
}

static __host__ __device__ unsigned list_room(const pkmi_dense_job &job) {
  return (unsigned)pkmi_smaller(job.n, job.length);
}

// The shared memory that follows a tile: the lists, an odd number of words apart, and then the tournaments.
template <pkmi_family Family>
static __host__ __device__ unsigned lists_bytes(const pkmi_dense_job &job, const pkmi_tiling &tiling) {
  return (PKMI_FAN >> tiling.lane_bits) * (list_room(job) | 1) * (unsigned)sizeof(StateOf<Family>);
}

template <pkmi_family Family>
static __global__ void __launch_bounds__(PKMI_MOST_THREADS, 4)
    top_of_rows(const __grid_constant__ pkmi_tiles tiles, const __grid_constant__ pkmi_dense_job job,
                StateOf<Family> *part_lists) {
  using Word = StateOf<Family>;
  pkmi_warp_work work = pkmi_find_work(tiles, blockIdx.x);
  if (work.rows == 0) return;
  Word *lists = (Word *)(pkmi_warp_memory(tiles) + tiles.staged_bytes);
  char *tournaments = (char *)lists + lists_bytes<Family>(job, tiles.tiling);
  unsigned room = list_room(job);
  List<Family> list = {lists + work.row * (room | 1), room, 0};

  for (pkmi_u64 tile = work.first_tile; tile < work.end_tile; tile++) {
    pkmi_fetch_tile(tiles, work, tile);
    pkmi_strip strip = pkmi_await_strip(tiles, work, tile);
    Tournament<Family> lane(tournaments, tiles, strip, job.type, pkmi_known_by_value(job.op));
    if (tile == work.first_tile) {
      start_lists(work, strip.column, lane, &list);
    } else {
      improve_list(strip.column, lane, &list);
    }
    if (!pkmi_is_float(pkmi_type_kind(job.type)) && __any_sync(ALL_LANES, list.count < room)) {
      append_worst_values(job, work, strip, &list);
    }
    __syncwarp();
  }

  const Word empty = packed<Word>(PKM_WIDE_EMPTY);
  for (unsigned i = list.count + work.rank; i < room; i += work.lanes) list.words[i] = empty;
  __syncwarp();
  if (tiles.parts > 1) {
    Word *out = part_lists + (work.first_row * tiles.parts + work.part) * job.n;
    for (unsigned i = pkmi_lane_id(); i < job.n; i += PKMI_FAN) out[i] = i < room ? lists[i] : empty;
    return;
  }
  unsigned reciprocal = pkmi_reciprocal(job.n);
  with_family_type<Family>(job.type, [&](auto type) {
#pragma unroll 1
    for (unsigned i = pkmi_lane_id(); i < work.rows * job.n; i += PKMI_FAN) {
      unsigned row = pkmi_quotient(i, reciprocal);
      unsigned slot = i - row * job.n;
      Word word = slot < room ? lists[row * (room | 1) + slot] : empty;
      pkmi_put_result(Family, type, &job, job.totals, 0, work.first_row * job.n + i, unpacked(word));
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
  unsigned element_bytes = pkmi_type_bytes(job.type);
  unsigned more_bytes =
      lists_bytes<Family>(job, shape.tiling) + Tournament<Family>::bytes(shape.tiling.strip, element_bytes);
  pkmi_tiles tiles = pkmi_describe_tiles(job.data, job.rows, job.pitch, element_bytes, shape, more_bytes);
  pkmi_u64 lists = tiles.parts;
  Word *from = (Word *)workspace;
  cudaError_t error = pkmi_launch_warps(top_of_rows<Family>, tiles, shape.warps, stream, job, from);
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
