// The two ways to reject a chunk's rows from shared memory. Each returns a bit for each row that may still win.
#ifndef KERNELS_CULL_CUH
#define KERNELS_CULL_CUH

#include "kernels/bound.h"
#include "kernels/chunk.cuh"

// A block's copy of the sieve.
struct Sieve {
  pkm_wide base;
  const uint16_t *bounds;
  const pkmi_u32 *open;
  bool any_open;
};

// Returns true if the thread copied any set bit.
static __device__ __forceinline__ bool copy_vectors(uint4 *to, const void *from, unsigned count) {
  constexpr unsigned THREADS = PKMI_SWEEP_WARPS * PKMI_LANES;
  constexpr int ROWS = 4;
  unsigned any = 0;
  for (unsigned first = threadIdx.x; first < count; first += ROWS * THREADS) {
    uint4 bits[ROWS];
    EACH_ROW(j) bits[j] = __ldcg((const uint4 *)from + min(first + j * THREADS, count - 1));
    EACH_ROW(j) {
      if (first + j * THREADS < count) to[first + j * THREADS] = bits[j];
      any |= bits[j].x | bits[j].y | bits[j].z | bits[j].w;
    }
  }
  return any != 0;
}

template <int MODE>
static __device__ __forceinline__ Sieve copy_sieve(const pkmi_sieve &from, uint4 *shared) {
  unsigned bound_vectors = pkmi_sieve_tiles(&from) * 2 / sizeof(uint4);
  copy_vectors(shared, from.memory->bounds, bound_vectors);
  bool any_open = copy_vectors(shared + bound_vectors, from.memory->open, from.groups / 8 / sizeof(uint4));
  pkm_wide base = MODE & PKMI_WIDE ? from.memory->base : pkmi_lift(from.memory->base.hi);
  return {base, (const uint16_t *)shared, (const pkmi_u32 *)(shared + bound_vectors), __syncthreads_or(any_open) != 0};
}

template <int MODE>
static __device__ __forceinline__ unsigned cull_by_sieve(const Chunk<MODE> &chunk, const pkmi_sieve &shape,
                                                         const Sieve &sieve) {
  constexpr int ROWS = Chunk<MODE>::ROWS;
  unsigned alive = 0;
  EACH_ROW(j) {
    unsigned bound = sieve.bounds[chunk.cell[j] >> shape.tile_shift];
    if (!pkmi_bound_rejects(MODE, sieve.base, bound, chunk.word[j])) alive |= 1U << j;
  }
  if (sieve.any_open) {
    EACH_ROW(j) {
      pkmi_u32 group = chunk.cell[j] >> shape.group_shift;
      alive |= (sieve.open[group / 32] >> group % 32 & 1) << j;
    }
  }
  return alive;
}

// Reads only the upper half of each cell's last word: ties on it are settled later.
template <int MODE>
static __device__ __forceinline__ unsigned cull_by_own_table(const Chunk<MODE> &chunk, const void *words, unsigned n) {
  constexpr int ROWS = Chunk<MODE>::ROWS;
  unsigned cell_halves = MODE & PKMI_WIDE ? 2 * n : n;
  const volatile pkmi_u64 *last = (const pkmi_u64 *)words + cell_halves - 1;
  unsigned alive = 0;
  EACH_ROW(j) {
    unsigned at = chunk.cell[j] * cell_halves;
    if (chunk.word[j].hi <= last[at]) alive |= 1U << j;
  }
  return alive;
}

#endif
