/* The accumulate reducer on the CPU, for cells that one thread has to itself. Values are widened a chunk at a time,
 * and then counted, summed and squared in a loop each. */
#include "lib/cpu/keyed.h"

/* `cells` are counted from the planes' first, and any past their last is left out. */
typedef struct {
  const pkmi_u64 *cells;
  size_t count;
  pkmi_u64 bits[PKMI_CPU_CHUNK];
} widened;

/* The cell may be none. */
PKMI_INLINE void prefetch_cell(const pkmi_u64 *plane, pkmi_u64 cell) {
  __builtin_prefetch((const void *)((uintptr_t)plane + cell * sizeof *plane)); /* NOLINT(performance-no-int-to-ptr) */
}

PKMI_INLINE void count_values(pkmi_kind kind, const pkmi_planes *planes, const widened *values) {
  pkmi_u64 *counts = planes->counts;
  const pkmi_u64 *cells = values->cells;
  for (size_t i = 0, count = values->count, limit = planes->cells; i < count; i++) {
    prefetch_cell(counts, cells[i + PKMI_PREFETCH_AHEAD]);
    if (cells[i] < limit) counts[cells[i]] += !pkmi_missing(kind) || !pkmi_is_nan(kind, values->bits[i]);
  }
}

static __attribute__((noinline, cold)) int add_with_carry(const pkmi_planes *planes, int is_square,
                                                          const pkmi_u64 *word, pkmi_u64 amount) {
  pkmi_u64 at = (pkmi_u64)(word - planes->digits);
  pkmi_digits to = is_square ? pkmi_squares_in(planes, at % planes->cells) : pkmi_sum_in(planes, at % planes->cells);
  return pkmi_add_amount(1, to, to.window.first + (unsigned)((pkmi_u64)(word - to.words) / to.pitch), amount);
}

static __attribute__((noinline)) int add_rare_value(const pkmi_planes *planes, int is_square, pkmi_u64 cell,
                                                    pkmi_kind kind, pkmi_u64 bits) {
  return is_square || pkmi_add_value(1, planes, cell, kind, bits);
}

/* Adds each value, or its square, in as many pieces as the largest of its kind needs: 32 bits to a word, and the rest
 * to the last. A value that is not finite, or whose pieces would not all be in the window, goes the general way, which
 * adds its square too. */
PKMI_INLINE int sum_values(pkmi_kind kind, int is_square, const pkmi_planes *planes, const widened *values) {
  const unsigned is_long = pkmi_magnitude_bits(kind) > 32;
  const unsigned pieces = (1 + is_long) << is_square;
  pkmi_format format = pkmi_format_of(kind);
  unsigned lowest = 32 * planes->window.first;
  unsigned end = lowest + 32 * (planes->window.count > is_long ? planes->window.count - is_long : 0);
  if (pkmi_is_float(kind)) end = (unsigned)pkmi_smaller(end, pkmi_position(format, pkmi_infinity(format)));
  unsigned span = end > lowest ? end - lowest : 0;
  pkmi_u64 *words = is_square ? pkmi_squares_in(planes, 0).words : planes->digits;
  const pkmi_u64 *cells = values->cells;
  size_t pitch = planes->cells;
  int fits = 1;
  for (size_t i = 0, count = values->count; i < count; i++) {
    pkmi_u64 bits = values->bits[i];
    pkmi_number number = pkmi_number_of(kind, bits);
    unsigned at = (number.position - lowest) & -(unsigned)(number.magnitude != 0);
    if (__builtin_expect(cells[i] >= pitch, 0)) continue;
    if (__builtin_expect(at >= span || (kind == PKMI_TIME && bits == PKMI_SIGN), 0)) {
      fits &= add_rare_value(planes, is_square, cells[i], kind, bits);
      continue;
    }
    at <<= is_square;
    pkmi_u64 sign = 0 - (pkmi_u64)(number.is_negative && !is_square);
    pkmi_u64 low = is_square ? number.magnitude * number.magnitude : (number.magnitude ^ sign) - sign;
    __uint128_t rest = !is_square ? (kind == PKMI_U64 ? low >> 32 : (pkmi_u64)((long long)low >> (32 - at % 32)))
                       : is_long  ? (__uint128_t)number.magnitude * number.magnitude >> (32 - at % 32)
                                  : low >> (32 - at % 32);
    pkmi_u64 amount = low << at % 32;
    pkmi_u64 *plane = words + at / 32 * pitch;
#pragma GCC unroll 4
    for (unsigned piece = 0; piece < pieces; piece++, plane += pitch, amount = (pkmi_u64)rest, rest >>= 32) {
      long long sum;
      if (piece + 1 < pieces) amount &= 0xFFFFFFFFU;
      prefetch_cell(plane, cells[i + PKMI_PREFETCH_AHEAD]);
      if (__builtin_add_overflow((long long)plane[cells[i]], (long long)amount, &sum)) {
        fits &= add_with_carry(planes, is_square, &plane[cells[i]], amount);
      } else {
        plane[cells[i]] = (pkmi_u64)sum;
      }
    }
  }
  return fits;
}

PKMI_INLINE int add_as(pkmi_kind kind, const pkmi_planes *planes, const widened *values) {
  if (planes->counts) count_values(kind, planes, values);
  if (!planes->digits) return 1;
  int fits = sum_values(kind, 0, planes, values);
  return (!planes->has_squares || sum_values(kind, 1, planes, values)) && fits;
}

static int add_values(const pkmi_cpu_sums *to, const widened *values) {
  switch (pkmi_type_kind(to->values.type)) {
    case PKMI_U32: return add_as(PKMI_U32, &to->planes, values);
    case PKMI_I32: return add_as(PKMI_I32, &to->planes, values);
    case PKMI_F32: return add_as(PKMI_F32, &to->planes, values);
    case PKMI_U64: return add_as(PKMI_U64, &to->planes, values);
    case PKMI_I64: return add_as(PKMI_I64, &to->planes, values);
    case PKMI_F64: return add_as(PKMI_F64, &to->planes, values);
    default: return add_as(PKMI_TIME, &to->planes, values);
  }
}

PKMI_INLINE void widen_as(pkm_type type, const void *data, uint64_t first, const uint64_t *listed, size_t count,
                          pkmi_u64 *restrict bits) {
  pkm_column column = {data, type};
  for (size_t i = 0; i < count; i++)
    bits[i] = pkmi_value_bits(type, pkmi_raw_at(column, listed ? listed[i] : first + i));
}

/* Takes the values from `first` on, unless they are listed. */
static int widen_and_add(const pkmi_cpu_sums *to, const pkmi_u64 *cells, unsigned count, uint64_t first,
                         const uint64_t *listed) {
  widened values;
  values.cells = cells;
  values.count = count;
  if (to->values.type == PKM_NO_TYPE) {
    count_values(PKMI_U32, &to->planes, &values);
    return 1;
  }
  PKMI_WITH_TYPE(to->values.type, widen_as, to->values.data, first, listed, count, values.bits)
  return add_values(to, &values);
}

int pkmi_accumulate_chunk(const pkmi_cpu_sums *to, const pkmi_cpu_chunk *chunk, const uint64_t *rows) {
  uint64_t features = to->features;
  if (features == 1 && to->first_cell == 0) return widen_and_add(to, chunk->cells, chunk->count, chunk->first, rows);
  pkmi_u64 cells[PKMI_CPU_CHUNK + PKMI_PREFETCH_AHEAD];
  uint64_t listed[PKMI_CPU_CHUNK];
  unsigned count = 0;
  int fits = 1;
  for (unsigned i = 0; i < chunk->count; i++) {
    if (chunk->cells[i] == PKMI_NO_CELL) continue;
    pkmi_u64 cell = chunk->cells[i] * features - to->first_cell;
    uint64_t value = (rows ? rows[i] : chunk->first + i) * features;
    for (uint64_t done = 0; done < features;) {
      size_t taken = pkmi_smaller(features - done, PKMI_CPU_CHUNK - count);
      for (size_t k = 0; k < taken; k++) {
        cells[count + k] = cell + done + k;
        listed[count + k] = value + done + k;
      }
      done += taken;
      count += (unsigned)taken;
      if (count < PKMI_CPU_CHUNK) break;
      pkmi_end_chunk(cells, count);
      fits &= widen_and_add(to, cells, count, 0, listed);
      count = 0;
    }
  }
  pkmi_end_chunk(cells, count);
  return (count == 0 || widen_and_add(to, cells, count, 0, listed)) && fits;
}
