// Adds rows that a lane holds to places of its block's table. These loops have no branch for a row: one that is left
// out goes to a word in its lane's own bank, and changes nothing that matters.
#ifndef KERNELS_ACCUMULATE_LIMBS_CUH
#define KERNELS_ACCUMULATE_LIMBS_CUH

#include <type_traits>

#include "kernels/accumulate/leftovers.cuh"

template <class Raw>
static PKMI_DEVICE bool is_nat(const pkmi_accumulation &step, Raw raw) {
  return sizeof(Raw) == 8 && step.block.kind == PKMI_TIME && bits_of(raw) == PKMI_SIGN;
}

template <int ROWS>
static PKMI_DEVICE void count_rows(const unsigned (&place)[ROWS], unsigned counted) {
  unsigned counts = table.counts_address;
  unsigned idle = idle_address();
  EACH_ROW(j) add_one_at(counted & 1U << j ? counts + 4 * place[j] : idle);
}

template <int ROWS>
static PKMI_DEVICE void count_values_and_nans(const unsigned (&place)[ROWS], unsigned alive, unsigned nans,
                                              Leftovers *left) {
  unsigned counts = table.counts_address;
  unsigned idle = idle_address();
  EACH_ROW(j) {
    pkmi_u32 one = !(alive >> j & 1) ? 0 : nans >> j & 1 ? 0x10000 : 1;
    pkmi_u32 before = add_at(one ? counts + 4 * place[j] : idle, one);
    if ((before & 0xFFFF) + (one & 1) > 0xFFFF) left->values_wrapped |= 1U << j;
    if (before + one < before) left->nans_wrapped |= 1U << j;
  }
}

// A float that is known to be an integer below 2^56 or 2^85, as one. Conversions have a pipe of their own, which leaves
// the integer units to the addresses.
static PKMI_DEVICE long long integer_of(pkmi_u32 top, pkmi_u32) { return __float2ll_rz(__uint_as_float(top)); }

static PKMI_DEVICE __int128 integer_of(pkmi_u32 top, pkmi_u64 raw) {
  double number = __hiloint2double((int)top, top ? (int)raw : 0);
  double high = floor(number * 0x1p-32);
  return (__int128)__double2ll_rz(high) * (1LL << 32) + __double2uint_rz(fma(high, -0x1p32, number));
}

// Returns the rows that the limbs cannot take. With COMBINES, a lane adds up its neighbouring rows of one place first,
// since the atomics of a warp that has a single place go one at a time.
template <bool IS_FLOAT, bool COMBINES, class Raw, int ROWS>
static PKMI_DEVICE unsigned sum_rows(const pkmi_accumulation &step, const unsigned (&place)[ROWS],
                                     const Raw (&raw)[ROWS], unsigned alive, Leftovers *left) {
  using Long = std::conditional_t<sizeof(Raw) == 8, __int128, long long>;
  // Exponents are kept where they are in a float's top 32 bits.
  const pkmi_format format = pkmi_format_of(sizeof(Raw) == 8 ? PKMI_F64 : PKMI_F32);
  const int shift = format.fraction_bits % 32;
  const unsigned integer_exponent = (unsigned)(pkmi_bias(format) + format.fraction_bits) << shift;
  unsigned least_exponent = (table.layout.unit + 1 - pkmi_position(format, 0)) << shift;  // above a denormal's
  unsigned span = table.layout.span << shift;
  unsigned limbs = table.limbs_address;
  unsigned pitch_bytes = 4 * table.layout.pitch;
  bool is_signed = step.block.kind != PKMI_U32 && step.block.kind != PKMI_U64;
  unsigned missed = 0;
  unsigned idle = limbs + 4 * lane();  // it adds zero there
  unsigned held_address = idle;
  Long held = 0;
  EACH_ROW(j) {
    pkmi_u32 top = pkmi_to_u32(bits_of(raw[j]));
    unsigned at = IS_FLOAT ? (top & 0x7FFFFFFF) - least_exponent : 0;
    bool fits = IS_FLOAT ? at < span : !is_nat(step, raw[j]);
    bool is_taken = fits && (alive & 1U << j);
    if (!fits) missed |= 1U << j;
    unsigned limb = at >> (shift + 5);
    unsigned address = is_taken ? limbs + 4 * place[j] + limb * pitch_bytes : idle;
    Long amount =
        IS_FLOAT ? integer_of(is_taken ? top + (integer_exponent - least_exponent) - limb * (32U << shift) : 0, raw[j])
        : !is_taken ? 0
        : is_signed ? (Long)(std::make_signed_t<Raw>)raw[j]
                    : (Long)raw[j];
    if (COMBINES) {
      bool is_same = is_taken && address == held_address;
      if (j)
        left->carries +=
            add_to_limbs(is_same ? idle : held_address, pitch_bytes, is_same ? 0 : held) * (1 << 2 * (j - 1));
      held = amount + (is_same ? held : 0);
      held_address = address;
    } else {
      left->carries += add_to_limbs(address, pitch_bytes, amount) * (1 << 2 * j);
    }
  }
  if (COMBINES) left->carries += add_to_limbs(held_address, pitch_bytes, held) * (1 << 2 * (ROWS - 1));
  return missed & alive;
}

// A result without rows needs only the keys, for which there is a native atomic.
template <bool IS_FLOAT, unsigned SELECT_BYTES, class Raw, int ROWS, class RowOf>
static PKMI_DEVICE void select_rows(const pkmi_accumulation &step, const unsigned (&place)[ROWS],
                                    const Raw (&raw)[ROWS], unsigned alive, unsigned nans, RowOf row_of) {
  pkmi_kind kind = IS_FLOAT ? PKMI_F32 : step.block.kind == PKMI_I32 ? PKMI_I32 : PKMI_U32;
  unsigned idle = idle_address();
#pragma unroll
  for (unsigned which = 0; which < PKMI_MOST_JOINED_SELECTS; which++) {
    if (which == step.block.selects) return;
    int op = pkmi_known_by_value(step.selects[which].op);
    unsigned offered = pkmi_propagates(op) ? alive : alive & ~nans;
    pkm_word *words = (pkm_word *)select_entries(step.block, table.layout.pitch, which);
    unsigned keys = table.selects_address + 4 * which * table.layout.pitch;
    EACH_ROW(j) {
      pkmi_u32 key = nans & 1U << j ? 0 : pkmi_to_u32(pkmi_key(kind, op, bits_of(raw[j])));
      if (SELECT_BYTES == 4) {
        lower_at(offered & 1U << j ? keys + 4 * place[j] : idle, key);
      } else if (offered & 1U << j) {
        pkm_word word = pkmi_from_u32(key) | row_of(j);
        if (word < *(volatile pkm_word *)&words[place[j]]) atomicMin(&words[place[j]], word);
      }
    }
  }
}

template <bool IS_FLOAT, unsigned SELECT_BYTES, bool COMBINES, class Raw, int ROWS, class RowOf>
static PKMI_DEVICE void add_rows_as(const pkmi_accumulation &step, const unsigned (&place)[ROWS],
                                    const Raw (&raw)[ROWS], unsigned alive, RowOf row_of, Leftovers *left) {
  unsigned missed = step.block.has_sums ? sum_rows<IS_FLOAT, COMBINES>(step, place, raw, alive, left) : alive;
  if (step.block.has_squares) left->squared = alive & ~missed;
  unsigned nans = 0;
  if (missed) {
    unsigned zeros = 0;
    EACH_ROW(j) {
      bool is_nan = !IS_FLOAT          ? is_nat(step, raw[j])
                    : sizeof(Raw) == 8 ? isnan(pkmi_to_f64(raw[j]))
                                       : isnan(pkmi_to_f32(bits_of(raw[j])));
      if (is_nan) nans |= 1U << j;
      if (IS_FLOAT && (Raw)(raw[j] << 1) == 0) zeros |= 1U << j;
    }
    if (step.block.has_sums) left->aside = missed & ~zeros & (step.accumulator.planes.notes_nan ? ~0U : ~nans);
  }
  if (SELECT_BYTES) select_rows<IS_FLOAT, SELECT_BYTES>(step, place, raw, alive, nans, row_of);
  if (counts_nan(step)) {
    count_values_and_nans(place, alive, nans, left);
  } else if (step.block.has_counts) {
    count_rows(place, alive & ~nans);
  }
}

// Adds the `alive` rows, and notes what is left for finish_rows. row_of(j) is a row's number, for the selections.
template <unsigned SELECT_BYTES, bool COMBINES, class Raw, int ROWS, class RowOf>
static PKMI_DEVICE void add_rows(const pkmi_accumulation &step, const unsigned (&place)[ROWS], const Raw (&raw)[ROWS],
                                 unsigned alive, RowOf row_of, Leftovers *left) {
  if constexpr (std::is_same_v<Raw, NoValue>) {
    count_rows(place, alive);
  } else if (SELECT_BYTES == 4 || pkmi_is_float(step.block.kind)) {
    add_rows_as<true, SELECT_BYTES, COMBINES>(step, place, raw, alive, row_of, left);
  } else {
    add_rows_as<false, SELECT_BYTES, COMBINES>(step, place, raw, alive, row_of, left);
  }
}

#endif
