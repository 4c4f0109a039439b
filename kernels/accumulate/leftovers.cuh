// The rarer things that a lane's rows do to its block's table, or past it. The loops that add rows only note them, and
// one call does them all afterwards: a call inside those loops would make them spill their registers.
#ifndef KERNELS_ACCUMULATE_LEFTOVERS_CUH
#define KERNELS_ACCUMULATE_LEFTOVERS_CUH

#include "kernels/accumulate/block_table.cuh"
#include "kernels/read/values.cuh"

// Each has a bit for each of the lane's rows.
struct Leftovers {
  unsigned unplaced;  // the row has no place, so it has its cell instead, and nothing has been done
  unsigned aside;     // the limbs cannot take its value
  unsigned squared;   // they took it, and will take its square
  int carries;        // but the sum of 4^j times row j's carry, out of the last limb that it was added to
  unsigned values_wrapped, nans_wrapped;  // the lower or the upper half of its count
};

template <class Raw>
static PKMI_DEVICE pkmi_u64 bits_of(Raw raw) {
  return sizeof(Raw) == 8 ? raw : (pkmi_u64)raw << 32;
}

// Adds a long long to two limbs, or an __int128 of up to 96 bits to three. Returns the carry: 1, 0 or -1.
template <class Long>
static PKMI_DEVICE int add_to_limbs(unsigned address, unsigned pitch_bytes, Long amount) {
#pragma unroll
  for (unsigned i = 0; i < (sizeof(Long) == 8 ? 2 : 3); i++)
    amount = (amount + add_at(address + i * pitch_bytes, (pkmi_u32)amount)) >> 32;
  return (int)amount;
}

// Takes a carry to the limbs from `limb` up, and past the last of them to the planes.
static __device__ __noinline__ void carry_on(const pkmi_accumulation &step, bool is_square, unsigned place,
                                             unsigned limb, int carry) {
  const pkmi_block_layout &layout = table.layout;
  unsigned limbs = is_square ? layout.square_limbs : layout.sum_limbs;
  pkmi_u32 *entries =
      limb_entries(step.block, layout.pitch) + (is_square ? layout.sum_limbs * layout.pitch : 0) + place;
  for (; carry && limb < limbs; limb++)
    carry = (int)(((long long)atomicAdd(&entries[(size_t)limb * layout.pitch], (pkmi_u32)carry) + carry) >> 32);
  if (!carry) return;
  unsigned position = (is_square ? 2 * layout.unit : layout.unit) + 32 * limbs;
  Spill spill = start_spill(is_square, cell_of_place(step.block, place), position);
  spill.rest = (__int128)carry * (1LL << position % 32);
  finish_spill(step, &spill);
}

static PKMI_DEVICE void add_square(const pkmi_accumulation &step, unsigned place, pkmi_number number) {
  unsigned pitch = table.layout.pitch;
  unsigned at = 2 * (number.position - table.layout.unit);
  unsigned address = table.limbs_address + 4 * (table.layout.sum_limbs * pitch + place);
  unsigned limb = at / 32;
#pragma unroll 1
  for (__uint128_t square = (__uint128_t)number.magnitude * number.magnitude; square; square >>= 64, limb += 2) {
    int carry = add_to_limbs(address + 4 * limb * pitch, 4 * pitch, (__int128)(pkmi_u64)square << at % 32);
    if (carry) carry_on(step, true, place, limb + 3, carry);
  }
}

static PKMI_DEVICE void add_past_table(const pkmi_accumulation &step, const Leftovers &left, unsigned bit,
                                       unsigned place, pkmi_u64 bits, pkmi_u32 row) {
  pkmi_kind kind = step.block.kind;
  pkmi_u32 cell = left.unplaced & bit ? place : cell_of_place(step.block, place);
  // When the lower half of a count wraps, it also counts a NaN that was not there.
  if (left.values_wrapped & bit) add_counts(step, cell, 0x10000, 0xFFFF);
  if (left.nans_wrapped & bit) add_counts(step, cell, 0, 0x10000);
  if (left.unplaced & bit) {
    add_counts(step, cell, !pkmi_is_nan(kind, bits), 1);
    for (unsigned which = 0; which < step.block.selects; which++)
      pkm_offer(&step.selects[which].words[cell], pkmi_pack(PKMI_NARROW, kind, step.selects[which].op, bits, row).hi);
  }
  if ((left.unplaced | left.aside) & bit) spoil_unless(step, pkmi_add_value(0, &table.planes, cell, kind, bits));
}

template <class Raw, int ROWS>
struct PlacedRows {
  unsigned place[ROWS];
  Raw raw[ROWS];
};

template <class Raw, int ROWS>
static __device__ __noinline__ void do_leftovers(const pkmi_accumulation &step, const Leftovers left,
                                                 const PlacedRows<Raw, ROWS> rows, pkmi_u32 first_row) {
  constexpr unsigned LIMBS_ADDED = sizeof(Raw) == 8 ? 3 : 2;
  for (int j = 0, carries = left.carries; carries; j++) {
    int carry = (int)((unsigned)carries << 30) >> 30;
    carries = (carries - carry) >> 2;
    if (!carry) continue;
    unsigned at = pkmi_number_of(step.block.kind, bits_of(rows.raw[j])).position - table.layout.unit;
    carry_on(step, false, rows.place[j], at / 32 + LIMBS_ADDED, carry);
  }
  for (unsigned set = left.squared; set; set &= set - 1) {
    int j = __ffs((int)set) - 1;
    add_square(step, rows.place[j], pkmi_number_of(step.block.kind, bits_of(rows.raw[j])));
  }
  for (unsigned set = left.unplaced | left.aside | left.values_wrapped | left.nans_wrapped; set; set &= set - 1) {
    int j = __ffs((int)set) - 1;
    add_past_table(step, left, 1U << j, rows.place[j], bits_of(rows.raw[j]), first_row + j * PKMI_LANES);
  }
}

// `first_row` is the number of row 0 in a chunk that has unplaced rows.
template <class Raw, int ROWS>
static PKMI_DEVICE void finish_rows(const pkmi_accumulation &step, const Leftovers &left, const unsigned (&place)[ROWS],
                                    const Raw (&raw)[ROWS], pkmi_u32 first_row) {
  if (!(left.unplaced | left.aside | left.squared | left.carries | left.values_wrapped | left.nans_wrapped)) return;
  PlacedRows<Raw, ROWS> rows;
  EACH_ROW(j) {
    rows.place[j] = place[j];
    rows.raw[j] = raw[j];
  }
  do_leftovers(step, left, rows, first_row);
}

#endif
