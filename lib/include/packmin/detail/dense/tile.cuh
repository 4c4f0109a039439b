// Internal: gives a warp its tile, in shared memory, and each lane its strip.
//
// Memory is read in aligned 16-byte vectors, whatever the width, pitch or first address. Going through shared memory
// is what frees the order of association from those.
#ifndef PACKMIN_DENSE_TILE_CUH
#define PACKMIN_DENSE_TILE_CUH

#include <cuda_runtime.h>
#include <limits.h>

#include "shape.h"

// For nvcc alone: clang 22 crashes on a count that depends on a lambda's argument.
#ifdef __NVCC__
#define PKMI_PRAGMA(text) _Pragma(#text)
#define PKMI_UNROLL(count) PKMI_PRAGMA(unroll(count))
#else
#define PKMI_UNROLL(count)
#endif

constexpr unsigned PKMI_WHOLE_WARP = 0xFFFFFFFFU;
constexpr unsigned PKMI_MOST_THREADS = 8 * PKMI_FAN;  // in a block

struct pkmi_tiles {
  const char *data, *end;
  pkmi_u64 rows, pitch_bytes;
  pkmi_tiling tiling;
  pkmi_u64 span, parts;
  bool across;  // warps take one part of every row before the next, and not a row at a time
  unsigned element_bytes;
  unsigned row_vectors;     // the most that a row's part of a tile touches
  unsigned row_reciprocal;  // of that
  unsigned staged_pitch;    // between rows in shared memory, or 0 if a tile is copied in one piece
  unsigned staged_bytes;    // a multiple of 16
  unsigned warp_bytes;      // those, and what the kernel keeps after them
};

static __host__ __device__ __forceinline__ unsigned pkmi_skew(const char *address) {
  return (unsigned)(size_t)address % 16;
}

// Division by multiplication, which is exact while dividend * divisor < 2^31.
static __host__ __device__ __forceinline__ unsigned pkmi_reciprocal(unsigned divisor) {
  return 0x80000000U / divisor + 1;
}

static PKMI_DEVICE unsigned pkmi_quotient(unsigned dividend, unsigned reciprocal) {
  return __umulhi(2 * dividend, reciprocal);
}

static inline pkmi_tiles pkmi_describe_tiles(const void *data, pkmi_u64 rows, pkmi_u64 pitch, unsigned element_bytes,
                                             const pkmi_dense_shape &shape, unsigned more_bytes) {
  const pkmi_tiling &tiling = shape.tiling;
  pkmi_tiles tiles = {};
  tiles.data = (const char *)data;
  tiles.rows = rows;
  tiles.pitch_bytes = pitch * element_bytes;
  tiles.tiling = tiling;
  tiles.span = shape.span;
  tiles.parts = pkmi_parts_in_row(&shape);
  tiles.element_bytes = element_bytes;
  unsigned tile_rows = PKMI_FAN >> tiling.lane_bits;
  unsigned row_bytes = pkmi_tile_columns(&tiling, 0) * element_bytes;
  if (row_bytes) tiles.end = tiles.data + (rows - 1) * tiles.pitch_bytes + tiling.length * element_bytes;
  // Rows of whole vectors would start in the same banks, so they are set an odd number of vectors apart.
  if (row_bytes && tile_rows > 1 && (pitch != tiling.length || row_bytes % 16 == 0)) {
    unsigned most_skew = tiles.pitch_bytes % 16 ? 15 : pkmi_skew(tiles.data);
    tiles.row_vectors = (most_skew + row_bytes + 15) / 16;
    tiles.row_reciprocal = pkmi_reciprocal(tiles.row_vectors);
    tiles.staged_pitch = (tiles.row_vectors | 1) * 16;
  }
  tiles.staged_bytes = tiles.staged_pitch ? tile_rows * tiles.staged_pitch : (tile_rows * row_bytes + 30) / 16 * 16;
  tiles.warp_bytes = tiles.staged_bytes + (more_bytes + 15) / 16 * 16;
  return tiles;
}

// The limit belongs to the kernel, not to the launch: every call sets the same one, so that threads cannot race.
static inline cudaError_t pkmi_allow_all_shared_memory(const void *kernel) {
  const int room_for_ticket = 1024;
  int device;
  int bytes;
  cudaError_t error = cudaGetDevice(&device);
  if (!error) error = cudaDeviceGetAttribute(&bytes, cudaDevAttrMaxSharedMemoryPerBlockOptin, device);
  if (!error)
    error = cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, bytes - room_for_ticket);
  return error;
}

// Launches a warp for each part of a row, or for each set of rows that share a tile.
template <class... Args>
static cudaError_t pkmi_launch_warps(void (*kernel)(pkmi_tiles, Args...), pkmi_tiles tiles, unsigned warps,
                                     cudaStream_t stream, Args... args) {
  const unsigned shared_without_asking = 47 * 1024;
  while (warps > 1 && warps * tiles.warp_bytes > shared_without_asking) warps /= 2;
  if (tiles.warp_bytes > shared_without_asking) {
    cudaError_t error = pkmi_allow_all_shared_memory((const void *)kernel);
    if (error != cudaSuccess) return error;
  }
  pkmi_u64 blocks = pkmi_divide_up(pkmi_divide_up(tiles.rows, PKMI_FAN >> tiles.tiling.lane_bits) * tiles.parts, warps);
  if (blocks > INT_MAX || tiles.tiling.tiles > INT_MAX) return cudaErrorInvalidConfiguration;
  void *pointers[] = {&tiles, (void *)&args...};
  return cudaLaunchKernel((const void *)kernel, (unsigned)blocks, warps * PKMI_FAN, pointers,
                          (size_t)warps * tiles.warp_bytes, stream);
}

static PKMI_DEVICE unsigned pkmi_lane_id() { return threadIdx.x % PKMI_FAN; }

static PKMI_DEVICE char *pkmi_warp_memory(const pkmi_tiles &tiles) {
  extern __shared__ uint4 pkmi_shared[];
  return (char *)pkmi_shared + (size_t)(threadIdx.x / PKMI_FAN * tiles.warp_bytes);
}

// A warp's work, and this lane's part in it.
struct pkmi_warp_work {
  pkmi_u64 first_row, part, first_tile, end_tile;
  unsigned rows;   // 0 for a warp with no work
  unsigned lanes;  // for each row
  unsigned row;    // this lane's, from first_row; it may be past the last
  unsigned rank;   // among that row's lanes
};

static PKMI_DEVICE pkmi_warp_work pkmi_find_work(const pkmi_tiles &tiles, pkmi_u64 block) {
  unsigned bits = tiles.tiling.lane_bits;
  pkmi_u64 warp = block * (blockDim.x / PKMI_FAN) + threadIdx.x / PKMI_FAN;
  pkmi_warp_work work = {warp << (PKMI_FAN_BITS - bits), 0, 0, tiles.tiling.tiles, 0, 1U << bits,
                         pkmi_lane_id() >> bits,         0};
  if (tiles.parts > 1) {
    pkmi_u64 inner_count = tiles.across ? tiles.rows : tiles.parts;
    pkmi_u64 outer = warp / inner_count;
    pkmi_u64 inner = warp - outer * inner_count;
    work.first_row = tiles.across ? inner : outer;
    work.part = tiles.across ? outer : inner;
    work.first_tile = work.part * tiles.span;
    work.end_tile = pkmi_smaller(work.first_tile + tiles.span, work.end_tile);
  }
  if (work.first_row < tiles.rows && work.part < tiles.parts)
    work.rows = (unsigned)pkmi_smaller(tiles.rows - work.first_row, PKMI_FAN >> bits);
  work.rank = pkmi_lane_id() & (work.lanes - 1);
  return work;
}

// Starts to copy 4 or 16 aligned bytes to shared memory. Before sm_80 it finishes too.
template <class Unit = uint4>
static PKMI_DEVICE void pkmi_start_copy(void *to, const void *from) {
#if __CUDA_ARCH__ >= 800
  unsigned shared = (unsigned)__cvta_generic_to_shared(to);
  if (sizeof(Unit) == 16) asm volatile("cp.async.cg.shared.global [%0], [%1], 16;" ::"r"(shared), "l"(from));
  if (sizeof(Unit) == 4) asm volatile("cp.async.ca.shared.global [%0], [%1], 4;" ::"r"(shared), "l"(from));
#else
  *(Unit *)to = __ldg((const Unit *)from);
#endif
}

// Copies each vector that `pieces` pieces of `bytes` touch, so a piece keeps its skew. Rounding down cannot leave an
// allocation, but rounding up can: `NearEnd` stops at the matrix's last byte.
template <bool NearEnd>
static PKMI_DEVICE void pkmi_copy_pieces(const pkmi_tiles &tiles, char *to, const char *from, unsigned pieces,
                                         unsigned bytes) {
  unsigned vectors = tiles.staged_pitch ? pieces * tiles.row_vectors : (bytes + 30) / 16;
#pragma unroll NearEnd ? 1 : 4
  for (unsigned i = pkmi_lane_id(); i < vectors; i += PKMI_FAN) {
    unsigned piece = pkmi_quotient(i, tiles.row_reciprocal);
    unsigned at = (i - piece * tiles.row_vectors) * 16;
    const char *start = from + piece * tiles.pitch_bytes;
    const char *source = start - pkmi_skew(start) + at;
    char *target = to + (piece * tiles.staged_pitch + at);
    if (at >= pkmi_skew(start) + bytes) continue;
    if (NearEnd && source + 16 > tiles.end) {
      for (; source < tiles.end; source++) *target++ = *source;
    } else {
      pkmi_start_copy(target, source);
    }
  }
}

// The same for one piece, in a third of the instructions. Each step asks for whole lines of 128 bytes.
static PKMI_DEVICE void pkmi_copy_piece(char *to, const char *from, unsigned bytes) {
  const int step = PKMI_FAN * 16;
  int at = (int)(pkmi_lane_id() * 16 - (unsigned)(size_t)from % 128 / 16 * 16);
  int end = (int)(pkmi_skew(from) + bytes);
  const char *source = from - pkmi_skew(from) + at;
  if (at >= 0 && at < end) pkmi_start_copy(to + at, source);
  ptrdiff_t count = (unsigned)(end + step - 1 - at) / step;
#pragma unroll 4
  for (ptrdiff_t i = 1; i < count; i++) pkmi_start_copy(to + at + i * step, source + i * step);
}

static PKMI_DEVICE const char *pkmi_tile_address(const pkmi_tiles &tiles, const pkmi_warp_work &work, pkmi_u64 tile) {
  return tiles.data + work.first_row * tiles.pitch_bytes + pkmi_tile_start(&tiles.tiling, tile) * tiles.element_bytes;
}

// Starts to copy a tile over the last one, which every lane has finished with.
static PKMI_DEVICE void pkmi_fetch_tile(const pkmi_tiles &tiles, const pkmi_warp_work &work, pkmi_u64 tile) {
  char *staged = pkmi_warp_memory(tiles);
  unsigned row_bytes = pkmi_tile_columns(&tiles.tiling, tile) * tiles.element_bytes;
  const char *from = pkmi_tile_address(tiles, work, tile);
  if (row_bytes == 0) return;
  if (from + (work.rows - 1) * tiles.pitch_bytes + row_bytes + 15 > tiles.end) {
    pkmi_copy_pieces<true>(tiles, staged, from, work.rows, tiles.staged_pitch ? row_bytes : work.rows * row_bytes);
  } else if (tiles.staged_pitch) {
    pkmi_copy_pieces<false>(tiles, staged, from, work.rows, row_bytes);
  } else {
    pkmi_copy_piece(staged, from, work.rows * row_bytes);
  }
}

struct pkmi_strip {
  const char *elements;  // in shared memory
  pkmi_u64 column;       // of the first
  unsigned count;
};

// Waits for the tile that was fetched.
static PKMI_DEVICE pkmi_strip pkmi_await_strip(const pkmi_tiles &tiles, const pkmi_warp_work &work, pkmi_u64 tile) {
  const char *from = pkmi_tile_address(tiles, work, tile);
  unsigned columns = pkmi_tile_columns(&tiles.tiling, tile);
  unsigned offset = tiles.staged_pitch ? pkmi_skew(from + work.row * tiles.pitch_bytes) + work.row * tiles.staged_pitch
                                       : pkmi_skew(from) + work.row * columns * tiles.element_bytes;
  unsigned first = min(work.rank * tiles.tiling.strip, columns);
#if __CUDA_ARCH__ >= 800
  asm volatile("cp.async.wait_all;" ::: "memory");
#endif
  __syncwarp();
  return {pkmi_warp_memory(tiles) + (offset + first * tiles.element_bytes),
          pkmi_tile_start(&tiles.tiling, tile) + first,
          work.row < work.rows ? min(columns - first, tiles.tiling.strip) : 0};
}

#endif
