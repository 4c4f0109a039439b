// Adds rows that a lane holds to places of its block's table.
#ifndef KERNELS_ACCUMULATE_LIMBS_CUH
#define KERNELS_ACCUMULATE_LIMBS_CUH

#include <type_traits>

#include "kernels/accumulate/block_table.cuh"
#include "kernels/read/values.cuh"

template <class Raw>
static PKMI_DEVICE pkmi_u64 bits_of(Raw raw) {
  return sizeof(Raw) == 8 ? raw : (pkmi_u64)raw << 32;
}

// Takes a carry of 1 or -1 to the limbs from `entry` up, and past the last of them to the planes.
static __device__ __noinline__ void carry_on(const pkmi_accumulation &step, bool is_square, unsigned entry, int carry) {
  const pkmi_block_layout &layout = table.layout;
  unsigned pitch = layout.pitch;
  unsigned limbs = is_square ? layout.square_limbs : layout.sum_limbs;
  pkmi_u32 *entries = limb_entries(step.block, pitch) + (is_square ? layout.sum_limbs * pitch : 0);
  for (; carry && entry < limbs * pitch; entry += pitch)
    carry = (int)(((long long)atomicAdd(&entries[entry], (pkmi_u32)carry) + carry) >> 32);
  if (!carry) return;
  unsigned position = (is_square ? 2 * layout.unit : layout.unit) + 32 * limbs;
  Spill spill = start_spill(is_square, cell_of_place(step.block, entry - limbs * pitch), position);
  spill.rest = carry * (1LL << position % 32);
  finish_spill(step, &spill);
}

// Adds a long long to two limbs, or an __int128 of up to 96 bits to three.
template <class Long>
static PKMI_DEVICE void add_to_limbs(const pkmi_accumulation &step, bool is_square, pkmi_u32 *entries, unsigned pitch,
                                     unsigned entry, Long amount) {
#pragma unroll
  for (int i = 0; i < (sizeof(Long) == 8 ? 2 : 3); i++, entry += pitch)
    amount = (amount + atomicAdd(&entries[entry], (pkmi_u32)amount)) >> 32;
  if ((int)amount) carry_on(step, is_square, entry, (int)amount);
}

// For a value that the limbs took.
static __device__ __noinline__ void add_square(const pkmi_accumulation &step, unsigned place, pkmi_u64 bits) {
  pkmi_number number = pkmi_number_of(step.block.kind, bits);
  unsigned pitch = table.layout.pitch;
  unsigned at = 2 * (number.position - table.layout.unit);
  pkmi_u32 *entries = limb_entries(step.block, pitch) + table.layout.sum_limbs * pitch;
  unsigned entry = at / 32 * pitch + place;
#pragma unroll 1
  for (__uint128_t square = (__uint128_t)number.magnitude * number.magnitude; square; square >>= 64, entry += 2 * pitch)
    add_to_limbs(step, true, entries, pitch, entry, (__int128)(pkmi_u64)square << at % 32);
}

static __device__ __noinline__ void add_past_limbs(const pkmi_accumulation &step, unsigned place, pkmi_u64 bits) {
  spoil_unless(step, pkmi_add_value(0, &table.planes, cell_of_place(step.block, place), step.block.kind, bits));
}

// A half of the entry has just wrapped. The lower one has then also counted a NaN that was not there.
static __device__ __noinline__ void carry_count(const pkmi_accumulation &step, unsigned place, pkmi_u32 before,
                                                pkmi_u32 one) {
  pkmi_u64 values = one == 1 ? 0x10000 : 0;
  add_counts(step, cell_of_place(step.block, place), values,
             values - (one == 1) + (before + one < before ? 0x10000 : 0));
}

template <int ROWS>
static PKMI_DEVICE void count_rows(const pkmi_accumulation &step, const unsigned (&place)[ROWS], unsigned alive,
                                   unsigned nans) {
  pkmi_u32 *counts = count_entries(step.block, table.layout.pitch);
  if (!counts_nan(step)) {
    EACH_ROW(j)
      if ((alive & ~nans) >> j & 1) atomicAdd(&counts[place[j]], 1);
    return;
  }
  EACH_ROW(j) {
    if (!(alive >> j & 1)) continue;
    pkmi_u32 one = nans >> j & 1 ? 0x10000 : 1;
    pkmi_u32 before = atomicAdd(&counts[place[j]], one);
    if (!(~before & one * 0xFFFF)) carry_count(step, place[j], before, one);
  }
}

// Returns the rows that the limbs cannot take. With COMBINES, a lane adds up its neighbouring rows of one place first,
// since the atomics of a warp that has a single place go one at a time.
template <bool IS_FLOAT, bool COMBINES, class Raw, int ROWS>
static PKMI_DEVICE unsigned sum_rows(const pkmi_accumulation &step, const unsigned (&place)[ROWS],
                                     const Raw (&raw)[ROWS], unsigned alive) {
  using Long = std::conditional_t<sizeof(Raw) == 8, __int128, long long>;
  using Signed = std::make_signed_t<Raw>;
  constexpr pkmi_kind FLOAT_KIND = sizeof(Raw) == 8 ? PKMI_F64 : PKMI_F32;
  constexpr unsigned NONE = ~0U;
  unsigned pitch = table.layout.pitch;
  unsigned unit = table.layout.unit;
  unsigned span = table.layout.span;
  pkmi_u32 *entries = limb_entries(step.block, pitch);
  bool is_signed = step.block.kind != PKMI_U32 && step.block.kind != PKMI_U64;
  unsigned aside = 0;
  unsigned held_entry = NONE;
  Long held = 0;
  EACH_ROW(j) {
    if (!(alive >> j & 1)) continue;
    unsigned entry = place[j];
    Long amount = is_signed ? (Long)(Signed)raw[j] : (Long)raw[j];
    if (IS_FLOAT) {
      pkmi_number number = pkmi_number_of(FLOAT_KIND, bits_of(raw[j]));
      unsigned at = number.position - unit;
      if (at >= span) {
        aside |= (unsigned)(number.magnitude != 0) << j;
        continue;
      }
      Signed significand = (Signed)number.magnitude;
      amount = (Long)(number.is_negative ? -significand : significand) << at % 32;
      entry += at / 32 * pitch;
    }
    if (!COMBINES) {
      add_to_limbs(step, false, entries, pitch, entry, amount);
    } else if (entry == held_entry) {
      held += amount;
    } else {
      if (held_entry != NONE) add_to_limbs(step, false, entries, pitch, held_entry, held);
      held_entry = entry;
      held = amount;
    }
  }
  if (held_entry != NONE) add_to_limbs(step, false, entries, pitch, held_entry, held);
  return aside;
}

template <bool IS_FLOAT, class Raw, int ROWS, class RowOf>
static PKMI_DEVICE void select_rows(const pkmi_accumulation &step, const unsigned (&place)[ROWS],
                                    const Raw (&raw)[ROWS], unsigned alive, RowOf row_of) {
  pkmi_kind kind = IS_FLOAT ? PKMI_F32 : step.block.kind == PKMI_I32 ? PKMI_I32 : PKMI_U32;
#pragma unroll 1
  for (unsigned which = 0; which < step.block.selects; which++) {
    pkm_word *words = select_words(table.layout.pitch, which);
    int op = step.selects[which].op;
    EACH_ROW(j) {
      if (!(alive >> j & 1)) continue;
      pkm_word word = pkmi_pack(PKMI_NARROW, kind, op, bits_of(raw[j]), row_of(j)).hi;
      if (word < *(volatile pkm_word *)&words[place[j]]) atomicMin(&words[place[j]], word);
    }
  }
}

template <bool IS_FLOAT, bool COMBINES, class Raw, int ROWS, class RowOf>
static PKMI_DEVICE void add_rows_as(const pkmi_accumulation &step, const unsigned (&place)[ROWS],
                                    const Raw (&raw)[ROWS], unsigned alive, RowOf row_of) {
  if (sizeof(Raw) == 4 && step.block.selects) select_rows<IS_FLOAT>(step, place, raw, alive, row_of);
  auto is_nan = [&](int j) {
    if (!IS_FLOAT) return sizeof(Raw) == 8 && step.block.kind == PKMI_TIME && raw[j] == PKMI_SIGN;
    return sizeof(Raw) == 8 ? isnan(pkmi_to_f64(raw[j])) : isnan(pkmi_to_f32(bits_of(raw[j])));
  };
  bool any_nan = false;
  unsigned nans = 0;
  EACH_ROW(j) any_nan |= is_nan(j);
  if (any_nan)
    EACH_ROW(j) nans |= (unsigned)is_nan(j) << j;
  if (step.block.has_counts) count_rows(step, place, alive, nans);
  if (!step.block.has_sums) return;

  unsigned aside = sum_rows<IS_FLOAT, COMBINES>(step, place, raw, alive & ~nans);
  unsigned squared = step.block.has_squares ? alive & ~nans & ~aside : 0;
  if (step.accumulator.planes.notes_nan) aside |= alive & nans;
  if (!(aside | squared)) return;
  EACH_ROW(j) {
    if (aside >> j & 1) add_past_limbs(step, place[j], bits_of(raw[j]));
    if (squared >> j & 1) add_square(step, place[j], bits_of(raw[j]));
  }
}

// All that the `alive` rows do to the table. row_of(j) is a row's number, for the selections.
template <bool COMBINES, class Raw, int ROWS, class RowOf>
static PKMI_DEVICE void add_rows(const pkmi_accumulation &step, const unsigned (&place)[ROWS], const Raw (&raw)[ROWS],
                                 unsigned alive, RowOf row_of) {
  if constexpr (std::is_same_v<Raw, NoValue>) {
    pkmi_u32 *counts = (pkmi_u32 *)dynamic_memory;
    EACH_ROW(j)
      if (alive >> j & 1) atomicAdd(&counts[place[j]], 1);
  } else if (pkmi_is_float(step.block.kind)) {
    add_rows_as<true, COMBINES>(step, place, raw, alive, row_of);
  } else {
    add_rows_as<false, COMBINES>(step, place, raw, alive, row_of);
  }
}

// Whether most of a chunk's rows lie in long runs.
template <class Raw>
static PKMI_DEVICE bool is_in_runs(const Values<Raw> &chunk) {
  bool is_same = __shfl_xor_sync(ALL_LANES, chunk.cell[0], 8) == chunk.cell[0];
  return __popc(__ballot_sync(ALL_LANES, is_same && (chunk.alive & 1))) >= PKMI_LANES / 2;
}

#endif
