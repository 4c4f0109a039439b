// Builds the sieve between two phases of a sweep, while nothing writes the table.
//
// A group's limit is the worst of its cells' last words, so an empty slot makes it the empty word. Any split of a
// tile's groups is safe, since each side's bound is the worst limit on that side. The split decides only the speed.
#include "kernels/bound.h"
#include "kernels/grid.cuh"

constexpr int HELD = 1 << PKMI_LEAST_TILE_SHIFT;  // groups that a thread holds, and whose choices are one byte
constexpr unsigned HOLDERS = PKMI_SURVEY_GROUPS / HELD;
constexpr unsigned ENCODE_THREADS = 256;

#define EACH_HELD(i) _Pragma("unroll") for (int i = 0; i < HELD; i++)

// Steps through a butterfly over the lanes that hold one tile.
#define ACROSS_TILE(apart) _Pragma("unroll 1") for (int apart = 1; apart < lanes; apart *= 2)

static __device__ __forceinline__ pkm_wide larger(pkm_wide a, pkm_wide b) { return pkm_wide_less(a, b) ? b : a; }

static __device__ __forceinline__ pkm_wide smaller(pkm_wide a, pkm_wide b) { return pkm_wide_less(a, b) ? a : b; }

// The least word of the block's first `warps` warps.
template <int MODE>
static __device__ __forceinline__ pkm_wide block_least(pkm_wide word, unsigned warps) {
  __shared__ pkm_wide of_warp[ENCODE_THREADS / PKMI_LANES];
  const int lanes = PKMI_LANES;
  if (threadIdx.x / PKMI_LANES < warps) {
    ACROSS_TILE(apart) word = smaller(word, from_lane<MODE>(word, apart));
    if (lane() == 0) pkmi_put(MODE, of_warp, threadIdx.x / PKMI_LANES, word);
  }
  __syncthreads();
  for (unsigned i = 0; i < warps; i++) word = smaller(word, pkmi_get(MODE, of_warp, i));
  return word;
}

// Roughly log2(word - best), in 2^-16ths, and more than zero.
constexpr unsigned OCTAVE = 1U << 16;

template <int MODE>
static __device__ __forceinline__ unsigned log_distance(pkm_wide best, pkm_wide word) {
  bool upper = !(MODE & PKMI_WIDE) || word.hi != best.hi;
  float distance = (float)((upper ? word.hi - best.hi : word.lo - best.lo) | 1);
  return (__float_as_uint(distance) >> 7) + (upper ? 64 * OCTAVE : 0);
}

// Returns a bit for each of the thread's groups that takes its tile's loose bound.
template <int MODE>
static __device__ __forceinline__ unsigned split(const pkm_wide (&limits)[HELD], pkm_wide best, int lanes) {
  unsigned sizes[HELD];
  unsigned empty = 0;
  EACH_HELD(i) {
    sizes[i] = pkm_wide_is_empty(limits[i]) ? 0 : log_distance<MODE>(best, limits[i]);
    if (sizes[i] == 0) empty |= 1U << i;
  }
  // For random values the best cut leaves a sixth of the groups loose, which is about the typical worst of four.
  unsigned cut = 0;
  unsigned fours = 0;
  for (int i = 0; i < HELD; i += 4) {
    unsigned worst = max(max(sizes[i], sizes[i + 1]), max(sizes[i + 2], sizes[i + 3]));
    cut += worst;
    fours += worst != 0;
  }
  ACROSS_TILE(apart) {
    cut += __shfl_xor_sync(ALL_LANES, cut, apart);
    fours += __shfl_xor_sync(ALL_LANES, fours, apart);
  }
  cut /= max(fours, 1U);

  // Several groups far better than chance allows are crowded ones. Most rows are theirs, so they get the tight bound.
  unsigned crowded = 0;
  EACH_HELD(i) crowded += sizes[i] != 0 && sizes[i] + 11 * OCTAVE < cut;
  ACROSS_TILE(apart) crowded += __shfl_xor_sync(ALL_LANES, crowded, apart);

  // An empty slot leaves the loose bound rejecting nothing, so then every full group takes the tight one. But at the
  // edge of an empty region, the worst groups get few rows, and must not loosen the bound of those that get many.
  unsigned tile = (ALL_LANES >> (PKMI_LANES - lanes)) << (lane() & -lanes);
  bool any_empty = __ballot_sync(ALL_LANES, empty != 0) & tile;
  bool any_bare = __ballot_sync(ALL_LANES, empty == 0xFF) & tile;
  bool any_whole = __ballot_sync(ALL_LANES, empty == 0) & tile;
  bool at_edge = any_bare && any_whole;
  if (!at_edge && crowded >= 3) {
    cut -= 5 * OCTAVE;
  } else if (!at_edge && any_empty) {
    return empty;
  }

  unsigned loose = empty;
  EACH_HELD(i) loose |= (unsigned)(sizes[i] > cut) << i;
  return loose;
}

// Writes the choices and the limits of the tiles of this thread's groups, and returns the tight limit.
template <int MODE>
static __device__ __forceinline__ pkm_wide survey_tile(const pkmi_sieve &sieve, const pkm_wide (&limits)[HELD]) {
  int lanes = 1 << (sieve.tile_shift - PKMI_LEAST_TILE_SHIFT);
  pkm_wide best = limits[0];
  EACH_HELD(i) best = smaller(best, limits[i]);
  ACROSS_TILE(apart) best = smaller(best, from_lane<MODE>(best, apart));
  unsigned choices = split<MODE>(limits, best, lanes);

  pkm_wide tight = best;
  pkm_wide loose = best;
  EACH_HELD(i) {
    loose = larger(loose, limits[i]);
    if (!(choices >> i & 1)) tight = larger(tight, limits[i]);
  }
  ACROSS_TILE(apart) {
    tight = larger(tight, from_lane<MODE>(tight, apart));
    loose = larger(loose, from_lane<MODE>(loose, apart));
  }
  unsigned holder = blockIdx.x * HOLDERS + threadIdx.x;
  unsigned tile = holder >> (sieve.tile_shift - PKMI_LEAST_TILE_SHIFT);
  sieve.memory->choices[holder] = (uint8_t)choices;
  if ((holder & (lanes - 1)) == 0) {
    pkmi_put(MODE, sieve.memory->limits, 2ULL * tile, tight);
    pkmi_put(MODE, sieve.memory->limits, 2ULL * tile + 1, loose);
  }
  return tight;
}

// Lanes that share the reading of a group, so that reads coalesce.
static __host__ __device__ unsigned team_shift_of(const pkmi_sieve &sieve) {
  return sieve.group_shift < 2 ? 0 : sieve.group_shift < 5 ? sieve.group_shift - 2 : 3;
}

// A block first reads its groups' limits into shared memory. Groups past the table's end repeat its last cell.
template <int MODE>
static __global__ void __launch_bounds__(HOLDERS << 3)
    survey(const pkm_table table, const pkmi_sieve sieve, const pkmi_gate gate) {
  if (is_shut(gate)) return;
  __shared__ pkm_wide staged[(HELD + 1) * HOLDERS / (MODE & PKMI_WIDE ? 1 : 2)];
  int lanes = 1 << team_shift_of(sieve);
  unsigned team = threadIdx.x >> team_shift_of(sieve);
  unsigned member = threadIdx.x & (lanes - 1);
  unsigned first = (blockIdx.x * PKMI_SURVEY_GROUPS + team) << sieve.group_shift;
  const void *last_words = pkmi_slot(MODE, table.words, table.n - 1);
  pkm_wide limits[HELD];
  EACH_HELD(i) limits[i] = pkmi_halves(0, MODE & PKMI_WIDE ? 0 : ~0ULL);
#pragma unroll 1
  for (unsigned within = member; within < 1U << sieve.group_shift; within += lanes) {
    EACH_HELD(i) {
      unsigned cell = min(first + within + (i * HOLDERS << sieve.group_shift), (unsigned)table.cells - 1);
      limits[i] = larger(limits[i], pkmi_get(MODE, last_words, (pkmi_u64)cell * table.n));
    }
  }
  ACROSS_TILE(apart) { EACH_HELD(i) limits[i] = larger(limits[i], from_lane<MODE>(limits[i], apart)); }
  if (member == 0) {
    EACH_HELD(i) pkmi_put(MODE, staged, team + team / HELD + i * (HOLDERS + HOLDERS / HELD), limits[i]);
  }
  __syncthreads();

  pkm_wide tight = PKM_WIDE_EMPTY;
  if (threadIdx.x < HOLDERS) {
    EACH_HELD(i) limits[i] = pkmi_get(MODE, staged, threadIdx.x * (HELD + 1) + i);
    tight = survey_tile<MODE>(sieve, limits);
  }
  tight = block_least<MODE>(tight, HOLDERS / PKMI_LANES);
  if (threadIdx.x == 0) pkmi_put(MODE, sieve.memory->block_bases, blockIdx.x, tight);
}

// Turns each limit into its bound, now that the base can be known.
template <int MODE>
static __global__ void encode(const pkmi_sieve sieve, const pkmi_gate gate) {
  if (is_shut(gate)) return;
  pkmi_sieve_memory *memory = sieve.memory;
  pkmi_u64 i = first_item();
  bool wanted = i < pkmi_sieve_bound_bytes(&sieve) / sizeof(uint16_t);
  pkm_wide limit = wanted ? pkmi_get(MODE, memory->limits, i) : PKM_WIDE_EMPTY;
  pkm_wide base = PKM_WIDE_EMPTY;
#pragma unroll 4
  for (unsigned block = threadIdx.x; block < sieve.groups / PKMI_SURVEY_GROUPS; block += ENCODE_THREADS) {
    base = smaller(base, pkmi_get(MODE, memory->block_bases, block));
  }
  base = block_least<MODE>(base, ENCODE_THREADS / PKMI_LANES);
  if (i == 0) memory->base = base;
  if (wanted) memory->bounds[i] = (uint16_t)pkmi_bound(MODE, base, limit);
}

cudaError_t pkmi_launch_sieve(const pkm_table *table, const pkmi_sweep *sweep, cudaStream_t stream) {
  const pkmi_sieve *sieve = &sweep->sieve;
  unsigned threads = HOLDERS << team_shift_of(*sieve);
  cudaError_t error = launch(table->wide ? survey<PKMI_WIDE> : survey<PKMI_NARROW>, sieve->groups / PKMI_SURVEY_GROUPS,
                             threads, 0, stream, *table, *sieve, sweep->gate);
  if (error != cudaSuccess) return error;
  unsigned bounds = pkmi_sieve_bound_bytes(sieve) / sizeof(uint16_t);
  return launch(table->wide ? encode<PKMI_WIDE> : encode<PKMI_NARROW>, (unsigned)pkmi_divide_up(bounds, ENCODE_THREADS),
                ENCODE_THREADS, 0, stream, *sieve, sweep->gate);
}
