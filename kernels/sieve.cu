// Builds the sieve between two phases of a sweep, while nothing writes the table.
#include "kernels/bound.h"
#include "kernels/grid.cuh"

constexpr unsigned SURVEY_THREADS = 1024;

static __device__ pkm_wide larger(pkm_wide a, pkm_wide b) { return pkm_wide_less(a, b) ? b : a; }

// The least word of the block's threads.
template <int MODE>
static __device__ pkm_wide block_least(pkm_wide word) {
  __shared__ pkm_wide least;
  if (threadIdx.x == 0) pkmi_put(MODE, &least, 0, PKM_WIDE_EMPTY);
  __syncthreads();
  pkmi_offer_warp(MODE, &least, word);
  __syncthreads();
  return pkmi_get(MODE, &least, 0);
}

// Finds the open groups and each tile's worst kept word. A lane reads a group, and a warp covers whole tiles.
template <int MODE>
static __global__ void __launch_bounds__(SURVEY_THREADS) survey(const pkm_table table, const pkmi_sieve sieve) {
  unsigned lane = threadIdx.x % PKMI_LANES;
  unsigned tile_groups = 1U << (sieve.tile_shift - sieve.group_shift);
  unsigned span = max(tile_groups, (unsigned)PKMI_LANES);
  pkm_wide base = PKM_WIDE_EMPTY;

  for (pkmi_u64 first = first_item() / PKMI_LANES * span; first < sieve.groups;
       first += item_stride() / PKMI_LANES * span) {
    pkm_wide worst = pkmi_lift(0);
    bool any_full = false;
    if (MODE & PKMI_WIDE) worst.lo = 0;
    for (pkmi_u64 group = first + lane; group < first + span; group += PKMI_LANES) {
      bool open = false;
      pkmi_u64 end = min((group + 1) << sieve.group_shift, (pkmi_u64)table.cells);
      for (pkmi_u64 cell = group << sieve.group_shift; cell < end; cell++) {
        pkm_wide last = pkmi_get(MODE, table.words, cell * table.n + table.n - 1);
        open |= pkm_wide_is_empty(last);
        any_full |= !pkm_wide_is_empty(last);
        if (!pkm_wide_is_empty(last)) worst = larger(worst, last);
      }
      unsigned bits = __ballot_sync(ALL_LANES, open);
      if (lane == 0) sieve.memory->open[group / PKMI_LANES] = bits;
    }

    for (unsigned apart = 1; apart < min(tile_groups, (unsigned)PKMI_LANES); apart *= 2) {
      pkm_wide other = pkmi_lift(__shfl_xor_sync(ALL_LANES, worst.hi, (int)apart));
      if (MODE & PKMI_WIDE) other.lo = __shfl_xor_sync(ALL_LANES, worst.lo, (int)apart);
      worst = larger(worst, other);
      any_full |= __shfl_xor_sync(ALL_LANES, (int)any_full, (int)apart) != 0;
    }
    if (lane % tile_groups == 0) sieve.memory->worst[(first + lane) / tile_groups] = worst;
    if (any_full && pkm_wide_less(worst, base)) base = worst;
  }

  base = block_least<MODE>(base);
  if (threadIdx.x == 0) sieve.memory->block_bases[blockIdx.x] = base;
}

// Turns each tile's worst word into its bound, now that the base is known. A tile that has none is opened.
template <int MODE>
static __global__ void encode(const pkmi_sieve sieve) {
  pkmi_sieve_memory *memory = sieve.memory;
  pkm_wide base = block_least<MODE>(memory->block_bases[threadIdx.x]);
  pkmi_u64 tile = first_item();
  if (tile == 0) memory->base = base;
  if (tile >= pkmi_sieve_tiles(&sieve)) return;
  unsigned bound = pkmi_bound(MODE, base, memory->worst[tile]);
  memory->bounds[tile] = (uint16_t)bound;
  if (bound != PKMI_UNBOUNDED) return;
  unsigned shift = sieve.tile_shift - sieve.group_shift;
  for (pkmi_u64 group = tile << shift; group < (tile + 1) << shift; group++) {
    atomicOr(&memory->open[group / 32], 1U << group % 32);
  }
}

cudaError_t pkmi_launch_sieve(const pkm_table *table, const pkmi_sieve *sieve, cudaStream_t stream) {
  cudaError_t error = launch(table->wide ? survey<PKMI_WIDE> : survey<PKMI_NARROW>, PKMI_SIEVE_BLOCKS, SURVEY_THREADS,
                             0, stream, *table, *sieve);
  if (error != cudaSuccess) return error;
  unsigned blocks = (pkmi_sieve_tiles(sieve) + PKMI_SIEVE_BLOCKS - 1) / PKMI_SIEVE_BLOCKS;
  return launch(table->wide ? encode<PKMI_WIDE> : encode<PKMI_NARROW>, blocks, PKMI_SIEVE_BLOCKS, 0, stream, *sieve);
}
