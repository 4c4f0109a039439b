// Reads a chunk of rows into a warp's registers, as cells and words.
//
// Lane l holds rows l, l + 32, l + 64 ..., so loads coalesce at any alignment. Types are data: each step branches
// once for the whole chunk, on a value that every lane shares, into a loop in which the type is a constant.
#ifndef KERNELS_CHUNK_CUH
#define KERNELS_CHUNK_CUH

#include <type_traits>

#include "kernels/grid.cuh"

#define EACH_ROW(j) _Pragma("unroll") for (int j = 0; j < ROWS; j++)

#define EACH_DIGIT(i) _Pragma("unroll") for (int i = 0; i < (MODE & PKMI_WIDE ? 4 : 2); i++)

// A word's 32-bit digits, the highest first.
static __device__ __forceinline__ pkmi_u32 digit(pkm_wide word, int i) {
  return (pkmi_u32)((i < 2 ? word.hi : word.lo) >> (i % 2 ? 0 : 32));
}

template <int MODE>
struct Chunk {
  static constexpr int ROWS = MODE & PKMI_WIDE ? PKMI_WIDE_LANE_ROWS : PKMI_NARROW_LANE_ROWS;
  pkmi_u32 cell[ROWS];  // always inside the table, even for a row that is ignored
  pkm_wide word[ROWS];
  unsigned alive;  // a bit for each of the lane's rows that may still win
};

// A job, and what the host has worked out from it so that no chunk has to.
struct Input {
  pkmi_job job;
  pkmi_kind kind;
  unsigned value_bytes, index_bytes;
  pkmi_u32 index_limit;  // no higher than a signed type's sign bit, so that one comparison rejects negatives too
};

static inline Input input_of(const pkmi_job *job) {
  Input input = {};
  input.job = *job;
  input.kind = pkmi_type_kind(job->table.type);
  input.value_bytes = pkmi_type_bytes(job->table.type);
  input.index_bytes = pkmi_type_bytes(job->index.type);
  pkmi_u64 sign = pkmi_type_is_signed(job->index.type) ? 1ULL << (8 * input.index_bytes - 1) : ~0ULL;
  input.index_limit = (pkmi_u32)(job->index_limit < sign ? job->index_limit : sign);
  return input;
}

// Inputs are read once, so they are loaded as streaming: the first to leave the caches. Prefetching them to L2
// costs more of its bandwidth than it saves in waiting.
template <class Stored, class Raw, int ROWS>
static __device__ __forceinline__ void load_as(const void *data, pkmi_u64 first, Raw (&raw)[ROWS]) {
  EACH_ROW(j) raw[j] = (Raw)__ldcs((const Stored *)data + first + (pkmi_u64)j * PKMI_LANES);
}

template <class Raw, int ROWS>
static __device__ __forceinline__ void load(const void *data, unsigned bytes, pkmi_u64 first, Raw (&raw)[ROWS]) {
  if (bytes == sizeof(Raw)) {
    load_as<Raw>(data, first, raw);
  } else if (bytes == 4) {
    load_as<unsigned>(data, first, raw);
  } else if (bytes == 2) {
    load_as<unsigned short>(data, first, raw);
  } else if (bytes == 1) {
    load_as<unsigned char>(data, first, raw);
  } else {
    EACH_ROW(j) raw[j] = 0;
  }
}

static __device__ __noinline__ pkmi_u32 any_pixel(const pkmi_ruler *ruler, pkmi_u64 row) {
  pkm_type type = ruler->column.type;
  double x = pkmi_coordinate(type, pkmi_read(pkmi_type_bytes(type), ruler->column.data, row));
  return pkmi_pixel(ruler, ruler->axis.scale, x);
}

template <int ROWS>
static __device__ __forceinline__ void read_pixels(const pkmi_ruler &ruler, pkmi_u64 first, pkmi_u32 (&pixel)[ROWS]) {
  pkmi_u64 raw[ROWS];
  bool linear = ruler.axis.scale == PKM_LINEAR;
  if (linear && ruler.column.type == PKM_F32) {
    load_as<unsigned>(ruler.column.data, first, raw);
    EACH_ROW(j) pixel[j] = pkmi_pixel(&ruler, PKM_LINEAR, pkmi_coordinate(PKM_F32, raw[j]));
  } else if (linear && ruler.column.type == PKM_F64) {
    load_as<pkmi_u64>(ruler.column.data, first, raw);
    EACH_ROW(j) pixel[j] = pkmi_pixel(&ruler, PKM_LINEAR, pkmi_coordinate(PKM_F64, raw[j]));
  } else {
    EACH_ROW(j) pixel[j] = any_pixel(&ruler, first + (pkmi_u64)j * PKMI_LANES);
  }
}

// Counts a lane's rows that are out of range. The last chunk overlaps the one before it, which is harmless except
// here: rows below `fresh` have been counted already.
static __device__ __noinline__ void count_strays(const pkmi_job *job, pkmi_u64 first, pkmi_u64 fresh, unsigned rows) {
  pkmi_u64 count = 0;
  pkmi_u64 lowest = ~0ULL;
  for (; rows; rows &= rows - 1) {
    pkmi_u64 row = first + (pkmi_u64)(__ffs((int)rows) - 1) * PKMI_LANES;
    pkmi_u64 index = pkmi_integer(job->index.type, pkmi_read(pkmi_type_bytes(job->index.type), job->index.data, row));
    if (row < fresh || !pkmi_is_stray(job, index)) continue;
    count++;
    lowest = min(lowest, row);
  }
  if (count) pkmi_count_strays(job->strays, count, job->batch.first_row + lowest);
}

// Returns a bit for each row that is out of range, and gives it index 0. `valid` says which rows count.
template <int ROWS>
static __device__ __forceinline__ unsigned read_indices(const Input &input, pkmi_u64 first, pkmi_u64 fresh,
                                                        unsigned valid, pkmi_u32 (&index)[ROWS]) {
  if (input.index_bytes == 8) {
    pkmi_u64 raw[ROWS];
    load_as<pkmi_u64>(input.job.index.data, first, raw);
    EACH_ROW(j) index[j] = raw[j] >> 32 ? ~0U : (pkmi_u32)raw[j];
  } else {
    load(input.job.index.data, input.index_bytes, first, index);
  }
  pkmi_u32 highest = 0;
  EACH_ROW(j) highest = max(highest, index[j]);
  if (highest < input.index_limit) return 0;

  unsigned outside = 0;
  EACH_ROW(j) {
    if (index[j] >= input.index_limit) {
      outside |= 1U << j;
      index[j] = 0;
    }
  }
  if (input.job.batch.out_of_range != PKM_SKIP) count_strays(&input.job, first, fresh, outside & valid);
  return outside;
}

// Returns a bit for each row that has a cell.
template <bool POINTS, int ROWS>
static __device__ __forceinline__ unsigned read_cells(const Input &input, pkmi_u64 first, pkmi_u64 fresh,
                                                      pkmi_u32 (&cell)[ROWS]) {
  const pkmi_job &job = input.job;
  pkmi_u32 other[ROWS];
  unsigned valid = (1U << ROWS) - 1;
  if (job.batch.valid) {
    load_as<unsigned char>(job.batch.valid, first, other);
    EACH_ROW(j)
      if (!other[j]) valid ^= 1U << j;
  }
  if (!POINTS) return valid & ~read_indices(input, first, fresh, valid, cell);

  unsigned dropped = 0;
  read_pixels(job.x, first, cell);
  read_pixels(job.y, first, other);
  EACH_ROW(j) {
    bool off = max(cell[j], other[j]) == PKMI_OFF_AXIS;
    cell[j] = off ? 0 : other[j] * job.x.axis.pixels + cell[j];
    if (off) dropped |= 1U << j;
  }
  if (input.index_bytes) {
    dropped |= read_indices(input, first, fresh, valid, other);
    EACH_ROW(j) cell[j] = cell[j] * (pkmi_u32)job.index_limit + other[j];
  }
  return valid & ~dropped;
}

template <pkmi_kind KIND, int MODE, class Raw, int ROWS>
static __device__ __forceinline__ void pack_as(int op, const Raw (&raw)[ROWS], pkmi_u64 row, Chunk<MODE> *chunk) {
  pkmi_u64 bits[ROWS];
  bool any_nan = false;
  EACH_ROW(j) {
    bits[j] = KIND < PKMI_U64 ? (pkmi_u64)raw[j] << 32 : raw[j];
    chunk->word[j] = pkmi_pack_number(MODE, KIND, op, bits[j], row + (pkmi_u64)j * PKMI_LANES);
    // The floating-point test takes two values an instruction, where the test on bits takes several for each.
    any_nan |= KIND == PKMI_F32   ? isnan(pkmi_to_f32(bits[j]))
               : KIND == PKMI_F64 ? isnan(pkmi_to_f64(bits[j]))
                                  : pkmi_is_nan(KIND, bits[j]);
  }
  if (!(pkmi_is_float(KIND) || KIND == PKMI_TIME) || !__any_sync(ALL_LANES, any_nan)) return;
  EACH_ROW(j) {
    if (!pkmi_is_nan(KIND, bits[j])) continue;
    if (pkmi_propagates(op)) {
      chunk->word[j] = pkmi_pack_nan(MODE, op, row + (pkmi_u64)j * PKMI_LANES);
    } else {
      chunk->alive &= ~(1U << j);
    }
  }
}

template <pkmi_kind KIND, int MODE, class Raw, int ROWS>
static __device__ __forceinline__ void pack(int op, const Raw (&raw)[ROWS], pkmi_u64 row, Chunk<MODE> *chunk) {
  if (pkmi_by_row(op)) {
    pack_as<KIND>(op | PKM_FIRST, raw, row, chunk);
  } else {
    pack_as<KIND>(op & ~PKM_FIRST, raw, row, chunk);
  }
}

static __device__ __noinline__ pkmi_u32 widen_small(pkm_type type, pkmi_u32 raw) {
  return pkmi_to_u32(pkmi_value_bits(type, raw));
}

// `first` is this lane's first row, counted within the batch.
template <int MODE, bool POINTS>
static __device__ __forceinline__ void read_chunk(const Input &input, pkmi_u64 first, pkmi_u64 fresh,
                                                  Chunk<MODE> *chunk) {
  constexpr int ROWS = Chunk<MODE>::ROWS;
  constexpr bool WIDE = MODE & PKMI_WIDE;
  const pkmi_job &job = input.job;
  std::conditional_t<WIDE, pkmi_u64, pkmi_u32> raw[ROWS];
  load(job.batch.values, input.value_bytes, first, raw);
  chunk->alive = read_cells<POINTS>(input, first, fresh, chunk->cell);

  if (input.value_bytes & 3)
    EACH_ROW(j) raw[j] = widen_small(job.table.type, (pkmi_u32)raw[j]);
  int op = job.table.op;
  pkmi_u64 row = job.batch.first_row + first;
  if (input.kind == PKMI_F32) {
    pack<PKMI_F32>(op, raw, row, chunk);
  } else if (WIDE && input.kind == PKMI_F64) {
    pack<PKMI_F64>(op, raw, row, chunk);
  } else if (WIDE && input.kind == PKMI_I64) {
    pack<PKMI_I64>(op, raw, row, chunk);
  } else if (WIDE && input.kind == PKMI_U64) {
    pack<PKMI_U64>(op, raw, row, chunk);
  } else if (WIDE && input.kind == PKMI_TIME) {
    pack<PKMI_TIME>(op, raw, row, chunk);
  } else if (input.kind == PKMI_I32) {
    pack<PKMI_I32>(op, raw, row, chunk);
  } else {
    pack<PKMI_U32>(op, raw, row, chunk);
  }
}

#endif
