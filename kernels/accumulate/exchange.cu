// Accumulate for a table that fits the shared memory of 128 blocks together. Each owns a share of the cells. In each
// round a block sorts a tile of rows by owner, and passes them on through a ring that stays in L2, so that few rows
// need a global atomic. The blocks wait for each other, so they are launched together.
//
// A round's runs are received two rounds later, and no warp then waits for them. Half the warps send first and half
// receive first, so that the loads of one half overlap the work of the other.
//
// A crowded cell would fill its owner's runs. The sender keeps such cells in a cache, which is part of its own table.
#include "kernels/accumulate/limbs.cuh"

constexpr unsigned TEAM_LANES = PKMI_SWEEP_THREADS / PKMI_OWNERS;  // they copy one run
constexpr unsigned CROWDED_BY = 16;    // records past a run's depth; chance alone seldom reaches it
constexpr unsigned CACHE_ROUNDS = 64;  // after which the cache starts again, as other cells may be crowded by then
constexpr unsigned MOST_PROBES = 8;

static __shared__ struct {
  unsigned lengths[PKMI_OWNERS];  // the rows that have asked for room in each run, which may pass its depth
  unsigned is_cache_used;
} stage;

static PKMI_DEVICE char *staged_run(const pkmi_accumulation &step, unsigned owner) {
  return (char *)dynamic_memory + step.block.room + owner * pkmi_staged_run_bytes(&step.exchange);
}

static PKMI_DEVICE unsigned run_number(unsigned turn, unsigned owner, unsigned sender) {
  return (turn % PKMI_RING_ROUNDS * PKMI_OWNERS + owner) * PKMI_OWNERS + sender;
}

static PKMI_DEVICE char *ring_run(const pkmi_accumulation &step, pkmi_ring *ring, unsigned number) {
  return (char *)(ring + 1) + number * step.exchange.run_bytes;
}

static PKMI_DEVICE pkmi_u32 load_acquire(const pkmi_u32 *at) {
  pkmi_u32 found;
  asm volatile("ld.acquire.gpu.u32 %0, [%1];" : "=r"(found) : "l"(at) : "memory");
  return found;
}

static PKMI_DEVICE unsigned first_probe(pkmi_u32 cell) { return cell * 0x9E3779B9U >> (32 - PKMI_CACHE_SHIFT); }

// The cache's entry for a cell, claimed if need be; or NO_TAG if there is no room.
static __device__ __noinline__ unsigned claim_entry(pkmi_u32 cell) {
  for (unsigned probe = 0; probe < MOST_PROBES; probe++) {
    unsigned entry = (first_probe(cell) + probe) % PKMI_CACHE_PLACES;
    pkmi_u32 tag = *(volatile pkmi_u32 *)&table.tags[entry];
    if (tag == NO_TAG) tag = atomicCAS(&table.tags[entry], NO_TAG, cell);
    if (tag == NO_TAG) *(volatile unsigned *)&stage.is_cache_used = 1;
    if (tag == NO_TAG || tag == cell) return entry;
  }
  return NO_TAG;
}

static __device__ __noinline__ void add_directly(const pkmi_accumulation &step, pkmi_u32 cell, pkmi_u64 bits,
                                                 pkmi_u32 row) {
  for (unsigned which = 0; which < step.block.selects; which++)
    pkm_offer(&step.selects[which].words[cell],
              pkmi_pack(PKMI_NARROW, step.block.kind, step.selects[which].op, bits, row).hi);
  add_counts(step, cell, !pkmi_is_nan(step.block.kind, bits), 1);
  spoil_unless(step, pkmi_add_value(0, &table.planes, cell, step.block.kind, bits));
}

// Stages the `sent` rows that fit. Returns the others, and adds to `crowded` those that are far from fitting.
template <class Raw>
static PKMI_DEVICE unsigned stage_rows(const pkmi_accumulation &step, const Values<Raw> &chunk, unsigned shift,
                                       unsigned within_tile, unsigned sent, unsigned *crowded) {
  constexpr int ROWS = Values<Raw>::ROWS;
  unsigned depth = step.exchange.depth;
  unsigned owner[ROWS];
  unsigned rank[ROWS];
  unsigned highest = 0;
  EACH_ROW(j) {
    owner[j] = share_of<PKMI_SHARE_INTERLEAVE>(shift, chunk.cell[j]) % PKMI_OWNERS;
    rank[j] = sent >> j & 1 ? atomicAdd(&stage.lengths[owner[j]], 1) : ~0U;
  }
  EACH_ROW(j) {
    highest = max(highest, rank[j] + 1);
    if (rank[j] >= depth) continue;
    char *run = staged_run(step, owner[j]);
    ((uint16_t *)run)[rank[j]] = (uint16_t)place_in_share<PKMI_SHARE_INTERLEAVE>(shift, chunk.cell[j]);
    if (sizeof(Raw) >= 4) ((Raw *)(run + 2 * depth))[rank[j]] = chunk.raw[j];
    if (sizeof(Raw) == 4 && step.block.selects)
      ((uint16_t *)(run + 6 * depth))[rank[j]] = (uint16_t)(within_tile + j * PKMI_LANES);
  }
  if (highest <= depth) return 0;
  unsigned left = 0;
  EACH_ROW(j) {
    left |= (unsigned)(rank[j] + 1 > depth) << j;
    *crowded |= (unsigned)(rank[j] + 1 > depth + CROWDED_BY) << j;
  }
  return left;
}

// Returns whether the chunk lay in runs. Its cells then pass through the cache, and are not crowded for long.
template <class Raw>
static PKMI_DEVICE bool send(const pkmi_accumulation &step, const Readers &readers, pkmi_u64 tile, pkmi_u64 start) {
  constexpr int ROWS = Values<Raw>::ROWS;
  Values<Raw> chunk;
  if (!read_values(readers.of_pass[table.pass > 0], step.accumulator, start, &chunk)) return false;
  // The batch's last chunk backs up, perhaps into another tile, but has no live row there.
  unsigned within_tile = (unsigned)(chunk.first - tile);
  unsigned shift = PKMI_OWNER_SHIFT + table.layout.pass_shift;
  bool in_runs = is_in_runs(chunk);
  if (shift > PKMI_OWNER_SHIFT) {
    unsigned pass = table.pass;
    EACH_ROW(j)
      if (share_of<PKMI_SHARE_INTERLEAVE>(shift, chunk.cell[j]) >> PKMI_OWNER_SHIFT != pass) chunk.alive &= ~(1U << j);
  }
  unsigned crowded = in_runs ? chunk.alive : 0;
  unsigned left = 0;
  if (!in_runs) {
    if (*(volatile unsigned *)&stage.is_cache_used)
      EACH_ROW(j)
        crowded |= (unsigned)(*(volatile pkmi_u32 *)&table.tags[first_probe(chunk.cell[j])] == chunk.cell[j]) << j;
    crowded &= chunk.alive;
    left = stage_rows(step, chunk, shift, within_tile, chunk.alive & ~crowded, &crowded);
  }

  auto row_of = [&](int j) { return (pkmi_u32)(step.source.first_row + chunk.first) + j * PKMI_LANES; };
  if (__any_sync(ALL_LANES, crowded)) {
    unsigned place[ROWS];
    unsigned places = table.layout.places;
    left |= crowded;
    EACH_ROW(j) {
      place[j] = first_probe(chunk.cell[j]);
      if ((crowded >> j & 1) && *(volatile pkmi_u32 *)&table.tags[place[j]] != chunk.cell[j])
        place[j] = claim_entry(chunk.cell[j]);
      if (place[j] == NO_TAG) crowded &= ~(1U << j);
      place[j] += places;
    }
    add_rows<true>(step, place, chunk.raw, crowded, row_of);
    left &= ~crowded;
  }
  if (left)
    EACH_ROW(j)
      if (left >> j & 1) add_directly(step, chunk.cell[j], bits_of(chunk.raw[j]), row_of(j));
  return in_runs;
}

// Copies the stage to the ring, and empties it.
template <class Raw>
static PKMI_DEVICE void publish(const pkmi_accumulation &step, pkmi_ring *ring, unsigned turn) {
  unsigned owner = threadIdx.x / TEAM_LANES;
  unsigned depth = step.exchange.depth;
  unsigned length = min(stage.lengths[owner], depth);
  unsigned number = run_number(turn, owner, blockIdx.x);
  const char *from = staged_run(step, owner);
  char *to = ring_run(step, ring, number);
  // It writes whole sectors, which L2 need not fetch first.
  auto copy = [&](unsigned start, unsigned item_bytes) {
#pragma unroll
    for (unsigned done = 0; done < PKMI_MOST_DEPTH(sizeof(Raw)) * item_bytes; done += 16 * TEAM_LANES) {
      unsigned at = done + threadIdx.x % TEAM_LANES * 16;
      if ((at & ~31U) < length * item_bytes) __stcg((uint4 *)(to + start + at), *(const uint4 *)(from + start + at));
    }
  };
  copy(0, 2);
  if (sizeof(Raw) >= 4) copy(2 * depth, sizeof(Raw));
  if (sizeof(Raw) == 4 && step.block.selects) copy(6 * depth, 2);
  __syncwarp();
  if (threadIdx.x % TEAM_LANES) return;
  __stcg(&ring->lengths[number], length);
  stage.lengths[owner] = 0;
}

// A lane takes as many adjacent records at once as one load of their values gives.
template <class Raw>
static PKMI_DEVICE void receive(const pkmi_accumulation &step, const char *run, unsigned length, pkmi_u32 first_row) {
  constexpr int AT_ONCE = sizeof(Raw) >= 4 ? 16 / sizeof(Raw) : 8;
  constexpr int ROWS = PKMI_MOST_DEPTH(sizeof(Raw)) / TEAM_LANES;
  using Shorts = std::conditional_t<AT_ONCE == 8, uint4, std::conditional_t<AT_ONCE == 4, uint2, unsigned>>;
  unsigned depth = step.exchange.depth;
  union {
    Shorts loaded[ROWS / AT_ONCE];
    pkmi_u32 pairs[ROWS / 2];
  } places = {}, rows = {};
  union {
    uint4 loaded[ROWS / AT_ONCE];
    Raw raw[ROWS];
  } values = {};
  unsigned alive = 0;
#pragma unroll
  for (int i = 0; i < ROWS / AT_ONCE; i++) {
    unsigned at = i * TEAM_LANES + threadIdx.x % TEAM_LANES;
    if (at * AT_ONCE >= length) continue;
    alive |= ((1U << min(length - at * AT_ONCE, AT_ONCE)) - 1) << i * AT_ONCE;
    places.loaded[i] = __ldcg((const Shorts *)run + at);
    if (sizeof(Raw) >= 4) values.loaded[i] = __ldcg((const uint4 *)(run + 2 * depth) + at);
    if (sizeof(Raw) == 4 && step.block.selects) rows.loaded[i] = __ldcg((const Shorts *)(run + 6 * depth) + at);
  }
  auto half = [](const pkmi_u32 *pairs, int j) { return j % 2 ? pairs[j / 2] >> 16 : pairs[j / 2] & 0xFFFF; };
  unsigned place[ROWS];
  EACH_ROW(j) place[j] = half(places.pairs, j);
  add_rows<false>(step, place, values.raw, alive, [&](int j) { return first_row + half(rows.pairs, j); });
}

template <class Raw>
static __global__ void __launch_bounds__(PKMI_SWEEP_THREADS, 1)
    exchange(const __grid_constant__ pkmi_accumulation step, const __grid_constant__ Readers readers, pkmi_ring *ring) {
  constexpr unsigned CHUNK_VALUES = PKMI_LANES * Values<Raw>::ROWS;
  constexpr unsigned LAG = PKMI_RING_ROUNDS - 1;
  if (pkmi_is_refused(&step.source)) return;
  if (threadIdx.x < PKMI_OWNERS) stage.lengths[threadIdx.x] = stage.is_cache_used = 0;
  open_table(step);
  Rounds rounds = rounds_of(step.source.rows * step.accumulator.features,
                            step.exchange.chunks * CHUNK_VALUES << table.layout.pass_shift);
  unsigned warp = warp_in_block();
  unsigned sender = threadIdx.x / TEAM_LANES;
  bool is_signaller = threadIdx.x == PKMI_SWEEP_THREADS - 1;  // its warp has the fewest chunks
  unsigned turn = 0;                                          // counts the rounds of all passes
  unsigned length = 0;                                        // of the run that is received next
  do {
    for (unsigned round = 0; round < rounds.count + LAG; round++, turn++) {
      bool saw_runs = false;
#pragma unroll 1
      for (unsigned half = 0; half < 2; half++) {
        if ((half ^ warp / 4) & 1) {
          if (!__any_sync(ALL_LANES, length)) continue;
          receive<Raw>(step, ring_run(step, ring, run_number(turn - LAG, blockIdx.x, sender)), length,
                       (pkmi_u32)(step.source.first_row + tile_start(rounds, round - LAG, sender)));
        } else if (round < rounds.count) {
          pkmi_u64 tile = tile_start(rounds, round, blockIdx.x);
          for (unsigned at = warp * CHUNK_VALUES; at < rounds.tile_values; at += PKMI_SWEEP_WARPS * CHUNK_VALUES)
            saw_runs |= send<Raw>(step, readers, tile, tile + at);
        }
      }
      // Once every block has finished the last turn, its runs can be read, and those that it received overwritten.
      while (is_signaller && load_acquire(&ring->arrivals) < turn * PKMI_OWNERS) {
      }
      bool empties_cache =
          __syncthreads_or(saw_runs || (turn % CACHE_ROUNDS == 0 && *(volatile unsigned *)&stage.is_cache_used));
      if (turn) length = __ldcg(&ring->lengths[run_number(turn - 1, blockIdx.x, sender)]);
      publish<Raw>(step, ring, turn);
      if (empties_cache) {
        flush_table(step, table.layout.places);
        if (is_signaller) stage.is_cache_used = 0;
      }
      __syncthreads();
      if (is_signaller) asm volatile("red.release.gpu.add.u32 [%0], 1;" ::"l"(&ring->arrivals) : "memory");
    }
  } while (finish_pass(step));
}

cudaError_t pkmi_launch_exchange(const pkmi_accumulation *step, cudaStream_t stream) {
  char *after_state = (char *)(step->state + 1);
  pkmi_ring *ring = (pkmi_ring *)(after_state + -(uintptr_t)after_state % alignof(pkmi_ring));
  auto kernel = FOR_VALUES(step->accumulator.values, exchange);
  cudaError_t error = cudaMemsetAsync(&ring->arrivals, 0, sizeof ring->arrivals, stream);
  if (!error) error = allow_shared(kernel, step->shared_bytes, step->shared_limit);
  return error ? error
               : launch_together(kernel, PKMI_OWNERS, PKMI_SWEEP_THREADS, step->shared_bytes, stream, *step,
                                 readers_of(step->source), ring);
}
