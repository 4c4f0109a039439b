// A block's own table of counts and sums, as lib/core/block_table.h lays it out: opening it, and flushing it to the
// planes. limbs.cuh adds rows to it.
//
// A limb starts at 2^31, and stands for its distance from there. So a sum may cross zero without borrowing from every
// limb above, and an unsigned carry is rare.
#ifndef KERNELS_ACCUMULATE_BLOCK_TABLE_CUH
#define KERNELS_ACCUMULATE_BLOCK_TABLE_CUH

#include "kernels/accumulate/planes.cuh"
#include "kernels/common/shared.cuh"
#include "kernels/common/shares.cuh"

constexpr pkmi_u32 LIMB_ZERO = 1U << 31;
constexpr pkmi_u32 NO_TAG = ~0U;

static __shared__ struct {
  pkmi_block_layout layout;
  pkmi_planes planes;
  unsigned pass;
  unsigned selects_address, counts_address, limbs_address, idle_address;
  pkmi_u32 idle[PKMI_LANES];  // a word for each lane to count on, for a row that is left out
  alignas(
      8) pkmi_u32 tags[PKMI_CACHE_PLACES];  // the cell at each of an exchange's cache places, which follow the others
} table;

extern __shared__ uint4 dynamic_memory[];

// Words, or their keys.
static PKMI_DEVICE pkmi_u32 *select_entries(const pkmi_block_shape &shape, unsigned pitch, unsigned which) {
  unsigned offset = which * pitch * shape.select_bytes;
  return (pkmi_u32 *)((char *)dynamic_memory + offset);
}

static PKMI_DEVICE pkmi_u32 *count_entries(const pkmi_block_shape &shape, unsigned pitch) {
  return select_entries(shape, pitch, shape.selects);
}

static PKMI_DEVICE unsigned idle_address() { return table.idle_address + 4 * lane(); }

// The limbs of the squares follow those of the sums.
static PKMI_DEVICE pkmi_u32 *limb_entries(const pkmi_block_shape &shape, unsigned pitch) {
  return count_entries(shape, pitch) + (shape.has_counts ? pitch : 0);
}

// If the rows are counted beside the values, a count's upper half counts NaN.
static PKMI_DEVICE bool counts_nan(const pkmi_accumulation &step) {
  return step.counter.planes.counts && pkmi_missing(step.block.kind);
}

// It may be past the last cell, or NO_TAG, but then the place is empty.
static PKMI_DEVICE pkmi_u32 cell_of_place(const pkmi_block_shape &shape, unsigned place) {
  const pkmi_block_layout &layout = table.layout;
  if (place >= layout.places) return table.tags[place - layout.places];
  unsigned owner_shift = shape.is_exchanged ? PKMI_OWNER_SHIFT : 0;
  unsigned share = table.pass << owner_shift | (shape.is_exchanged ? blockIdx.x : 0);
  return cell_in_share<PKMI_SHARE_INTERLEAVE>(owner_shift + layout.pass_shift, share, place >> layout.copy_shift);
}

static PKMI_DEVICE void clear_place(const pkmi_block_shape &shape, unsigned place) {
  unsigned pitch = table.layout.pitch;
  for (unsigned which = 0; which < shape.selects; which++)
    pkmi_write(shape.select_bytes, select_entries(shape, pitch, which), place, PKM_EMPTY);
  if (shape.has_counts) count_entries(shape, pitch)[place] = 0;
  for (unsigned i = 0, limbs = table.layout.sum_limbs + table.layout.square_limbs; i < limbs; i++)
    limb_entries(shape, pitch)[i * pitch + place] = LIMB_ZERO;
  if (place >= table.layout.places) table.tags[place - table.layout.places] = NO_TAG;
}

static __device__ __noinline__ void open_table(const pkmi_accumulation &step) {
  pkmi_extent sampled = sample_extent(step);
  if (threadIdx.x == 0) {
    table.layout = pkmi_layout_for(&step.block, sampled);
    table.planes = planes_of(step);
    table.pass = 0;
    table.selects_address = shared_address(dynamic_memory);
    table.idle_address = shared_address(table.idle);
    table.counts_address = shared_address(count_entries(step.block, table.layout.pitch));
    table.limbs_address = shared_address(limb_entries(step.block, table.layout.pitch));
  }
  __syncthreads();
  for (unsigned place = threadIdx.x; place < table.layout.pitch; place += PKMI_SWEEP_THREADS)
    clear_place(step.block, place);
  __syncthreads();
}

// Sends a long integer to a cell's planes, from digit k up. It goes in signed pieces of 32 bits, so that a digit gets
// zero, which is no addition at all, unless the values themselves have bits there.
struct Spill {
  pkmi_digits to;
  unsigned k;
  __int128 rest;
  bool fits;
};

static PKMI_DEVICE Spill start_spill(bool is_square, pkmi_u32 cell, unsigned position) {
  return {is_square ? pkmi_squares_in(&table.planes, cell) : pkmi_sum_in(&table.planes, cell), position / 32, 0, true};
}

// The last piece may be longer, which saves an atomic. The top digit takes a piece from just above it.
static PKMI_DEVICE void spill_digit(Spill *spill, bool is_last) {
  unsigned within = spill->k - spill->to.window.first;
  bool goes_whole = is_last && within < spill->to.window.count && (__uint128_t)(spill->rest + (1LL << 55)) >> 56 == 0;
  long long piece = goes_whole ? (long long)spill->rest : (int)spill->rest;
  unsigned is_above = within == spill->to.window.count;
  spill->fits &= pkmi_add_amount(0, spill->to, spill->k - is_above, (pkmi_u64)piece << 32 * is_above) != 0;
  spill->rest = (spill->rest - piece) >> 32;
  spill->k++;
}

static PKMI_DEVICE void finish_spill(const pkmi_accumulation &step, Spill *spill) {
  while (spill->rest) spill_digit(spill, true);
  spoil_unless(step, spill->fits);
}

// Calls visit(place) for each copy of a cell. Lanes start at different copies, which are in different banks.
template <class Visit>
static PKMI_DEVICE void for_each_copy(unsigned first, Visit visit) {
  unsigned copies = 1U << table.layout.copy_shift;
  for (unsigned i = 0; i < copies; i++) visit(first + ((i + threadIdx.x) & (copies - 1)));
}

static PKMI_DEVICE void flush_limbs(const pkmi_accumulation &step, bool is_square, unsigned first, pkmi_u32 cell) {
  const pkmi_block_layout &layout = table.layout;
  unsigned pitch = layout.pitch;
  unsigned limbs = is_square ? layout.square_limbs : layout.sum_limbs;
  unsigned unit = is_square ? 2 * layout.unit : layout.unit;
  const pkmi_u32 *entries = limb_entries(step.block, pitch) + (is_square ? layout.sum_limbs * pitch : 0);
  Spill spill = start_spill(is_square, cell, unit);
  for (unsigned i = 0; i < limbs; i++) {
    if (i) spill_digit(&spill, false);
    long long limb = 0;
    for_each_copy(first, [&](unsigned place) { limb += (int)(entries[i * pitch + place] - LIMB_ZERO); });
    spill.rest += (__int128)limb * (1LL << unit % 32);
  }
  finish_spill(step, &spill);
}

static PKMI_DEVICE void add_counts(const pkmi_accumulation &step, pkmi_u32 cell, pkmi_u64 values, pkmi_u64 rows) {
  if (values && table.planes.counts) atomicAdd(&table.planes.counts[cell], values);
  if (rows && step.counter.planes.counts) atomicAdd(&step.counter.planes.counts[cell], rows);
}

// Adds the places from `begin` on to the tables in global memory, and empties them. The whole block calls it, while
// nothing adds. Blocks start at different places, so that they do not queue for the same words.
static __device__ __noinline__ void flush_table(const pkmi_accumulation &step, unsigned begin) {
  const pkmi_block_shape &shape = step.block;
  unsigned pitch = table.layout.pitch;
  unsigned copy_shift = table.layout.copy_shift;
  unsigned count = (pitch - begin) >> copy_shift;
  unsigned turn = shape.is_exchanged ? 0 : blockIdx.x * count / gridDim.x & ~(PKMI_LANES - 1U);
  for (unsigned i = threadIdx.x; i < count; i += PKMI_SWEEP_THREADS) {
    unsigned first = begin + ((i + turn < count ? i + turn : i + turn - count) << copy_shift);
    pkmi_u32 cell = cell_of_place(shape, first);
    for (unsigned which = 0; which < shape.selects; which++) {
      pkm_word word = PKM_EMPTY;
      for_each_copy(first, [&](unsigned place) {
        word = min(word, pkmi_read(shape.select_bytes, select_entries(shape, pitch, which), place));
      });
      if (shape.select_bytes == 4) word = word << 32 | 0xFFFFFFFF;
      if (word != PKM_EMPTY) atomicMin(&step.selects[which].words[cell], word);
    }
    if (shape.has_counts) {
      pkmi_u64 values = 0;
      pkmi_u64 nans = 0;
      for_each_copy(first, [&](unsigned place) {
        pkmi_u32 entry = count_entries(shape, pitch)[place];
        values += counts_nan(step) ? entry & 0xFFFF : entry;
        nans += counts_nan(step) ? entry >> 16 : 0;
      });
      add_counts(step, cell, values, values + nans);
    }
#pragma unroll 1
    for (unsigned is_square = 0; is_square < shape.has_sums + shape.has_squares; is_square++)
      flush_limbs(step, is_square, first, cell);
    for_each_copy(first, [&](unsigned place) { clear_place(shape, place); });
  }
}

// Flushes the whole table, and returns whether another pass follows.
static PKMI_DEVICE bool finish_pass(const pkmi_accumulation &step) {
  unsigned next = table.pass + 1;
  __syncthreads();
  flush_table(step, 0);
  if (next >> table.layout.pass_shift) return false;
  __syncthreads();
  if (threadIdx.x == 0) table.pass = next;
  __syncthreads();
  return true;
}

#endif
