// Internal: gives a warp its tile, in shared memory, and each lane its run.
//
// Memory is read in aligned 16-byte vectors, whatever the width, pitch or first address. Going through shared memory
// is what frees the order of association from those.
#ifndef PACKMIN_DENSE_TILE_CUH
#define PACKMIN_DENSE_TILE_CUH

#include <cuda_runtime.h>

#include "order.h"

#define PKMI_DEVICE __device__ __forceinline__

constexpr unsigned PKMI_WHOLE_WARP = 0xFFFFFFFFU;
constexpr unsigned PKMI_MOST_WARPS = 8;

struct pkmi_tiles {
  const char *data;
  pkmi_u64 rows, pitch_bytes;
  pkmi_tiling tiling;
  unsigned element_bytes;
  unsigned staged_pitch; // between rows in shared memory, or 0 if a tile is copied in one piece
  unsigned staged_bytes; // a multiple of 16
  unsigned warp_bytes;   // those, and what the kernel keeps after them
};

static inline pkmi_tiles pkmi_describe_tiles(const void *data, pkmi_u64 rows, pkmi_u64 pitch, unsigned element_bytes,
                                             pkmi_tiling tiling, unsigned more_bytes) {
  pkmi_tiles tiles = {(const char *)data, rows, pitch * element_bytes, tiling, element_bytes, 0, 0, 0};
  unsigned tile_rows = PKMI_FAN >> tiling.lane_bits;
  unsigned row_bytes = pkmi_tile_columns(&tiling, 0) * element_bytes;
  // Rows of whole vectors would start in the same banks, so they are set an odd number of vectors apart.
  if (tile_rows > 1 && (pitch != tiling.length || row_bytes % 16 == 0)) {
    tiles.staged_pitch = ((row_bytes + 30) / 16 | 1) * 16;
  }
  tiles.staged_bytes = tiles.staged_pitch ? tile_rows * tiles.staged_pitch : (tile_rows * row_bytes + 30) / 16 * 16;
  tiles.warp_bytes = tiles.staged_bytes + (more_bytes + 15) / 16 * 16;
  return tiles;
}

// Launches a warp for each of `parts` parts of a row, or for each set of rows that share a tile.
template <class... Args>
static cudaError_t pkmi_launch_warps(void (*kernel)(pkmi_tiles, Args...), pkmi_tiles tiles, pkmi_u64 parts,
                                     unsigned warps, cudaStream_t stream, Args... args) {
  const unsigned shared_without_asking = 47 * 1024;
  while (warps > 1 && warps * tiles.warp_bytes > shared_without_asking) warps /= 2;
  pkmi_u64 blocks = pkmi_divide_up(pkmi_divide_up(tiles.rows, PKMI_FAN >> tiles.tiling.lane_bits) * parts, warps);
  if (blocks > 0x7FFFFFFFU) return cudaErrorInvalidConfiguration;
  void *pointers[] = {&tiles, &args...};
  return cudaLaunchKernel((const void *)kernel, (unsigned)blocks, warps * PKMI_FAN, pointers,
                          (size_t)warps * tiles.warp_bytes, stream);
}

static PKMI_DEVICE unsigned pkmi_lane_id() { return threadIdx.x % PKMI_FAN; }

static PKMI_DEVICE char *pkmi_warp_memory(const pkmi_tiles &tiles) {
  extern __shared__ uint4 pkmi_shared[];
  return (char *)pkmi_shared + (size_t)(threadIdx.x / PKMI_FAN * tiles.warp_bytes);
}

// A warp's work, and this lane's place in it.
struct pkmi_place {
  pkmi_u64 first_row, part;
  unsigned rows;  // 0 for a warp with no work
  unsigned lanes; // for each row
  unsigned row;   // this lane's, from first_row; it may be past the last
  unsigned rank;  // among that row's lanes
};

static PKMI_DEVICE pkmi_place pkmi_find_place(const pkmi_tiles &tiles, pkmi_u64 parts, pkmi_u64 block) {
  unsigned bits = tiles.tiling.lane_bits;
  pkmi_u64 warp = block * (blockDim.x / PKMI_FAN) + threadIdx.x / PKMI_FAN;
  pkmi_place place = {warp << (PKMI_FAN_BITS - bits), 0, 0, 1U << bits, pkmi_lane_id() >> bits, 0};
  if (parts > 1) {
    place.first_row = warp / parts;
    place.part = warp - place.first_row * parts;
  }
  if (place.first_row < tiles.rows) place.rows = (unsigned)pkmi_lesser(tiles.rows - place.first_row, PKMI_FAN >> bits);
  place.rank = pkmi_lane_id() & (place.lanes - 1);
  return place;
}

// Copies the first `bytes` of an aligned vector, and reads no further.
static PKMI_DEVICE void pkmi_copy_vector(char *to, const char *from, unsigned bytes) {
#if __CUDA_ARCH__ >= 800
  asm volatile("cp.async.cg.shared.global [%0], [%1], 16, %2;" ::"r"((unsigned)__cvta_generic_to_shared(to)), "l"(from),
               "r"(bytes)
               : "memory");
#else
  if (bytes == 16) {
    *(uint4 *)to = __ldg((const uint4 *)from);
  } else {
    for (unsigned i = 0; i < bytes; i++) to[i] = from[i];
  }
#endif
}

static PKMI_DEVICE unsigned pkmi_skew(const char *address) { return (unsigned)(size_t)address % 16; }

// `Lanes` lanes copy a piece, which keeps its skew. Rounding its start down cannot leave its allocation.
template <unsigned Lanes>
static PKMI_DEVICE void pkmi_copy_piece(char *to, const char *from, unsigned bytes) {
  unsigned end = pkmi_skew(from) + bytes;
  unsigned at = pkmi_lane_id() % Lanes * 16;
  from -= pkmi_skew(from);
#pragma unroll(Lanes / 8)
  for (; at + 16 <= end; at += Lanes * 16) pkmi_copy_vector(to + at, from + at, 16);
  if (at < end) pkmi_copy_vector(to + at, from + at, end - at);
}

struct pkmi_run {
  const char *elements; // in shared memory
  pkmi_u64 column;      // of the first
  unsigned count;
};

static PKMI_DEVICE pkmi_run pkmi_stage(const pkmi_tiles &tiles, const pkmi_place &place, pkmi_u64 tile) {
  char *staged = pkmi_warp_memory(tiles);
  pkmi_u64 start = pkmi_tile_start(&tiles.tiling, tile);
  unsigned columns = pkmi_tile_columns(&tiles.tiling, tile);
  unsigned row_bytes = columns * tiles.element_bytes;
  const char *from = tiles.data + place.first_row * tiles.pitch_bytes + start * tiles.element_bytes;
  unsigned offset = pkmi_skew(from) + place.row * row_bytes;
  if (!tiles.staged_pitch) {
    if (columns) pkmi_copy_piece<PKMI_FAN>(staged, from, place.rows * row_bytes);
  } else if (columns) {
    // Eight lanes to a row ask for 128 bytes at a time.
#pragma unroll 1
    for (unsigned row = pkmi_lane_id() / 8; row < place.rows; row += PKMI_FAN / 8) {
      pkmi_copy_piece<8>(staged + (size_t)(row * tiles.staged_pitch), from + row * tiles.pitch_bytes, row_bytes);
    }
    offset = pkmi_skew(from + place.row * tiles.pitch_bytes) + place.row * tiles.staged_pitch;
  }
#if __CUDA_ARCH__ >= 800
  asm volatile("cp.async.wait_all;" ::: "memory");
#endif
  __syncwarp();
  unsigned first = min(place.rank * tiles.tiling.run, columns);
  return {staged + (offset + first * tiles.element_bytes), start + first,
          place.row < place.rows ? min(columns - first, tiles.tiling.run) : 0};
}

#endif
