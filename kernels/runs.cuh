// Input that is sorted by cell defeats culling: a cell is empty until all its rows arrive at once. So a warp that
// holds long runs of one cell picks each run's best rows among its own registers.
#ifndef KERNELS_RUNS_CUH
#define KERNELS_RUNS_CUH

#include "kernels/chunk.cuh"

static __device__ __forceinline__ pkmi_u32 warp_min(pkmi_u32 value) {
#if __CUDA_ARCH__ >= 800
  return __reduce_min_sync(ALL_LANES, value);
#else
  for (int apart = 1; apart < PKMI_LANES; apart *= 2) value = min(value, __shfl_xor_sync(ALL_LANES, value, apart));
  return value;
#endif
}

// True in the lanes that hold the warp's least word. Lanes drop out 32 bits at a time.
template <int MODE>
static __device__ __forceinline__ bool holds_least(pkm_wide word) {
  bool least = true;
  EACH_DIGIT(i) least &= warp_min(least ? digit(word, i) : ~0U) == digit(word, i);
  return least;
}

// Returns the chunk's survivors, less those that n others in their run beat.
template <int MODE>
static __device__ __forceinline__ unsigned thin_runs(const Chunk<MODE> &chunk, unsigned n) {
  constexpr int ROWS = Chunk<MODE>::ROWS;
  unsigned alive = chunk.alive;
  pkmi_u32 middle = chunk.cell[ROWS / 2];
  bool in_run = __shfl_xor_sync(ALL_LANES, middle, 4) == middle && (alive >> (ROWS / 2) & 1);
  if (__popc(__ballot_sync(ALL_LANES, in_run)) < PKMI_LANES / 2) return alive;

  unsigned kept = 0;
  // A chunk's first and last runs may be short; a third means that the input is not what it seemed.
  for (int short_runs = 0; short_runs < 3;) {
    unsigned lanes = __ballot_sync(ALL_LANES, alive);
    if (!lanes) break;
    pkmi_u32 cell = 0;
    EACH_ROW(j) cell = alive >> j & 1 ? chunk.cell[j] : cell;
    cell = __shfl_sync(ALL_LANES, cell, __ffs((int)lanes) - 1);
    unsigned run = 0;
    EACH_ROW(j) run |= (unsigned)(chunk.cell[j] == cell) << j;
    run &= alive;
    alive ^= run;

    unsigned holders = __popc(__ballot_sync(ALL_LANES, run));
    if (holders < PKMI_LANES / 4 || holders < min(n, (unsigned)PKMI_LANES) || n > ROWS * PKMI_LANES / 4) {
      kept |= run;
      short_runs++;
      continue;
    }
    for (unsigned rank = 0; rank < n; rank++) {
      pkm_wide best = PKM_WIDE_EMPTY;
      unsigned bit = 0;
      EACH_ROW(j) {
        if ((run >> j & 1) && pkm_wide_less(chunk.word[j], best)) {
          best = chunk.word[j];
          bit = 1U << j;
        }
      }
      if (holds_least<MODE>(best)) {
        kept |= bit;
        run ^= bit;
      }
    }
  }
  return kept | alive;
}

#endif
