// One-shot sums and means of floats of up to 32 bits, where each cell's rows are together: by offsets, or in a list of
// rows grouped by index. A thread adds its group in doubles and writes the result, so there are no planes to clear or
// decode. The exponents show whether that was exact, and the few sums that were not are done again in digits.
//
// A heavy group would hold its thread up. It gets planes of its own, to which many threads add a piece each.
#include "kernels/accumulate/planes.cuh"
#include "kernels/read/strip.cuh"
#include "lib/core/totals.h"

constexpr unsigned PIECE_ROWS = 128;

// Rows of the list, or of the batch if it has offsets.
struct Span {
  unsigned begin, end;
};

static PKMI_DEVICE Span span_of(const pkmi_source &source, const Listing &listing, pkmi_u64 group) {
  if (group >= source.index_limit) return {0, 0};
  if (listing.list) return {listing.starts[group], listing.cursors[group]};
  auto row_at = [&](pkmi_u64 i) {
    return (unsigned)pkmi_smaller(pkmi_larger(pkmi_offset_at(&source, i), source.first_row) - source.first_row,
                                  source.rows);
  };
  return {row_at(group), row_at(group + 1)};
}

// It is past the last group for a row that has none.
static PKMI_DEVICE pkmi_u64 group_at(const pkmi_source &source, const Listing &listing, unsigned at) {
  if (!listing.list) return pkmi_offsets_reached(&source, at, 0, source.index_limit + 1) - 1;
  return at < listing.cursors[source.index_limit] ? listing.list[at].index : PKMI_NO_CELL;
}

// A row of the batch, or NO_INDEX if it is masked.
static PKMI_DEVICE unsigned row_at(const pkmi_source &source, const Listing &listing, unsigned at) {
  return listing.list ? listing.list[at].row : source.valid && !source.valid[at] ? NO_INDEX : at;
}

// Planes with every digit.
static PKMI_DEVICE pkmi_planes whole_planes(const pkmi_accumulation &step, pkmi_u64 *words, pkmi_u64 cells) {
  return {words,
          words + cells,
          words + 2 * cells,
          cells,
          pkmi_whole_window(PKMI_F32),
          0,
          step.accumulator.planes.notes_nan};
}

// No two heavy groups begin within heavy_rows of each other.
static PKMI_DEVICE pkmi_u64 heavy_cell(const pkmi_accumulation &step, Span span, unsigned feature) {
  return (pkmi_u64)(span.begin / step.heavy_rows) * step.accumulator.features + feature;
}

static PKMI_DEVICE pkmi_planes heavy_planes(const pkmi_accumulation &step) {
  return whole_planes(step, pkmi_first_word(&step.accumulator.planes), pkmi_heavy_cells(&step));
}

// The sums of WIDTH adjacent features over some rows.
template <int WIDTH>
struct Sums {
  double sum[WIDTH];
  unsigned count;
  unsigned exact;  // a bit for each
};

template <int WIDTH, class Raw>
static PKMI_DEVICE Sums<WIDTH> add_piece_as(pkm_type type, const pkmi_accumulation &step, const Listing &listing,
                                            Span piece, unsigned feature) {
  constexpr int ROWS = WIDTH == 1 ? 8 : 4;  // whose loads overlap
  struct alignas(WIDTH * sizeof(Raw)) Vector {
    Raw raw[WIDTH];
  };
  const Raw *values = (const Raw *)step.accumulator.values.data + feature;
  Sums<WIDTH> sums = {};
  pkmi_u32 largest[WIDTH] = {};
  pkmi_u32 least[WIDTH];  // less one, so that a zero is not the least
  for (pkmi_u32 &size : least) size = ~0U;
#pragma unroll 1
  for (unsigned at = piece.begin; at < piece.end; at += ROWS) {
    unsigned row[ROWS];
    Vector read[ROWS] = {};
#pragma unroll
    for (int j = 0; j < ROWS; j++) row[j] = at + j < piece.end ? row_at(step.source, listing, at + j) : NO_INDEX;
#pragma unroll
    for (int j = 0; j < ROWS; j++) {
      if (row[j] != NO_INDEX) read[j] = *(const Vector *)(values + (pkmi_u64)row[j] * step.accumulator.features);
      sums.count += row[j] != NO_INDEX;
    }
#pragma unroll
    for (int i = 0; i < ROWS * WIDTH; i++) {
      pkmi_u64 bits = pkmi_value_bits(type, read[i / WIDTH].raw[i % WIDTH]);
      pkmi_u32 size = pkmi_to_u32(bits) & 0x7FFFFFFF;
      largest[i % WIDTH] = max(largest[i % WIDTH], size);
      least[i % WIDTH] = min(least[i % WIDTH], size - 1);
      sums.sum[i % WIDTH] += pkmi_to_f32(bits);
    }
  }
  // Every partial sum is a multiple of the least value's last place, and below the count times the largest.
  int spare_bits = 53 - 24 - (32 - __clz((int)sums.count));
#pragma unroll
  for (int i = 0; i < WIDTH; i++)
    sums.exact |= (unsigned)(largest[i] < 0x7F800000 && (int)(largest[i] >> 23) - (int)(least[i] >> 23) <= spare_bits)
                  << i;
  return sums;
}

template <int WIDTH>
static PKMI_DEVICE Sums<WIDTH> add_piece(const pkmi_accumulation &step, const Listing &listing, Span piece,
                                         unsigned feature) {
  pkm_type type = step.accumulator.values.type;
  return type == PKM_F32    ? add_piece_as<WIDTH, pkmi_u32>(PKM_F32, step, listing, piece, feature)
         : type == PKM_BF16 ? add_piece_as<WIDTH, uint16_t>(PKM_BF16, step, listing, piece, feature)
                            : add_piece_as<WIDTH, uint16_t>(PKM_F16, step, listing, piece, feature);
}

// An exact sum of f32 values, on their digits.
static PKMI_DEVICE pkmi_number number_of_sum(double sum) {
  pkmi_number number = pkmi_number_of(PKMI_F64, pkmi_from_f64(sum));
  int zeros = __ffsll((long long)number.magnitude) - 1;
  number.magnitude >>= max(zeros, 0);
  number.position += zeros + pkmi_unit_of(PKMI_F64) - pkmi_unit_of(PKMI_F32);
  return number;
}

template <bool IS_ALONE>
static __device__ __noinline__ void add_to_digits(const pkmi_accumulation &step, const Listing &listing, Span piece,
                                                  unsigned feature, const pkmi_planes &planes, pkmi_u64 cell) {
  Sums<1> sums = add_piece<1>(step, listing, piece, feature);
  if (sums.exact) pkmi_add_number(IS_ALONE, pkmi_sum_in(&planes, cell), number_of_sum(sums.sum[0]));
  for (unsigned at = piece.begin; at < piece.end && !sums.exact; at++) {
    unsigned row = row_at(step.source, listing, at);
    if (row == NO_INDEX) continue;
    pkm_column values = step.accumulator.values;
    pkmi_u64 bits =
        pkmi_value_bits(values.type, pkmi_raw_at(values, (pkmi_u64)row * step.accumulator.features + feature));
    sums.count -= pkmi_is_nan(PKMI_F32, bits);
    // The planes of one thread are in its local memory, which has no atomics.
    pkmi_u64 special = IS_ALONE ? pkmi_special_of(PKMI_F32, bits) : 0;
    if (special) planes.specials[cell] |= special;
    if (!special && IS_ALONE) pkmi_add_number(1, pkmi_sum_in(&planes, cell), pkmi_number_of(PKMI_F32, bits));
    if (!IS_ALONE) pkmi_add_value(0, &planes, cell, PKMI_F32, bits);
  }
  pkmi_add_word(IS_ALONE, &planes.counts[cell], sums.count);
}

static __device__ __noinline__ void decode_cell(const pkmi_accumulation &step, const pkmi_planes &planes, pkmi_u64 cell,
                                                pkmi_u64 at) {
  __builtin_assume(planes.counts && planes.specials && planes.digits);
  for (unsigned k = 0; k < step.accumulator.totals_count; k++) {
    pkmi_totals totals = step.accumulator.totals[k];
    __builtin_assume(!pkmi_has_squares(totals.op));
    pkmi_decode_total(&planes, step.accumulator.values.type, cell, &totals, at, step.findings);
  }
}

static __device__ __noinline__ void sum_in_digits(const pkmi_accumulation &step, const Listing &listing, Span span,
                                                  unsigned feature, pkmi_u64 at) {
  pkmi_u64 words[PKMI_HEAVY_PLANES] = {};
  pkmi_planes planes = whole_planes(step, words, 1);
  for (; span.begin < span.end; span.begin += PIECE_ROWS)
    add_to_digits<true>(step, listing, {span.begin, min(span.begin + PIECE_ROWS, span.end)}, feature, planes, 0);
  decode_cell(step, planes, 0, at);
}

static __device__ __noinline__ void write_total(const pkmi_totals &totals, double sum, unsigned count, pkmi_u64 at,
                                                pkmi_findings *findings) {
  pkmi_u64 raw = totals.fill;
  int fits = 1;
  if (pkmi_only_counts(totals.op)) {
    fits = pkmi_count_of(count, &totals, &raw);
  } else if (count) {
    pkmi_number number = pkmi_number_of(PKMI_F64, pkmi_from_f64(sum));
    pkmi_leading leading = pkmi_normalize(number.magnitude, 0, 0, (int)number.position + pkmi_unit_of(PKMI_F64));
    leading.is_negative = number.is_negative;
    if (pkmi_plain_op(totals.op) == PKM_MEAN) leading = pkmi_divide(leading, count, pkmi_type_bytes(totals.type) < 8);
    raw = pkmi_nearest_float(pkmi_stored_format(totals.type), leading);
  }
  pkmi_write_total(&totals, at, raw, fits, findings);
}

template <int WIDTH>
static __global__ void __launch_bounds__(ITEM_THREADS, 4)
    sum_light_groups(const __grid_constant__ pkmi_accumulation step, const __grid_constant__ Listing listing) {
  const pkmi_accumulator &accumulator = step.accumulator;
  unsigned first = (unsigned)first_item() * WIDTH;
  if (first >= accumulator.planes.cells || pkmi_is_refused(&step.source)) return;
  unsigned feature = first % accumulator.features;
  Span span = span_of(step.source, listing, first / accumulator.features);
  if (span.end - span.begin > step.heavy_rows) {
    pkmi_planes planes = heavy_planes(step);
    for (unsigned i = 0; i < PKMI_HEAVY_PLANES * WIDTH; i++)
      planes.counts[i / WIDTH * planes.cells + heavy_cell(step, span, feature + i % WIDTH)] = 0;
    return;
  }
  Sums<WIDTH> sums = {};
  if (span.end - span.begin <= 4 * PIECE_ROWS) sums = add_piece<WIDTH>(step, listing, span, feature);
  for (const pkmi_totals *totals = accumulator.totals; totals < accumulator.totals + accumulator.totals_count;
       totals++) {
    // Here the hardware's rounding is the one rounding.
    bool is_plain = pkmi_plain_op(totals->op) == PKM_SUM && totals->type == PKM_F32 && (sums.count || !totals->fill);
#pragma unroll
    for (int i = 0; i < WIDTH; i++) {
      if (is_plain) ((float *)totals->values)[first + i] = __double2float_rn(sums.sum[i]);
    }
#pragma unroll
    for (int i = 0; i < WIDTH; i++) {
      if (!is_plain && (sums.exact >> i & 1)) write_total(*totals, sums.sum[i], sums.count, first + i, step.findings);
    }
  }
  for (unsigned rest = ~sums.exact & ((1U << WIDTH) - 1); rest; rest &= rest - 1)
    sum_in_digits(step, listing, span, feature + __ffs((int)rest) - 1, first + __ffs((int)rest) - 1);
}

// A piece is shorter than a heavy group, so only its first and last rows can be in one.
static __global__ void __launch_bounds__(ITEM_THREADS, 4)
    sum_heavy_groups(const __grid_constant__ pkmi_accumulation step, const __grid_constant__ Listing listing) {
  unsigned features = step.accumulator.features;
  pkmi_u64 begin = first_item() / features * PIECE_ROWS;
  if (begin >= step.source.rows || pkmi_is_refused(&step.source)) return;
  unsigned feature = (unsigned)(first_item() % features);
  unsigned rows = listing.list ? listing.cursors[step.source.index_limit] : (unsigned)step.source.rows;
  unsigned end = min((unsigned)begin + PIECE_ROWS, rows);
  pkmi_planes planes = heavy_planes(step);
  for (unsigned at = (unsigned)begin; at < end;) {
    Span span = span_of(step.source, listing, group_at(step.source, listing, at));
    Span piece = {max(span.begin, (unsigned)begin), min(span.end, end)};
    if (span.end - span.begin > step.heavy_rows)
      add_to_digits<false>(step, listing, piece, feature, planes, heavy_cell(step, span, feature));
    at = at == end - 1 || piece.end == end ? end : end - 1;
  }
}

// The heavy group that has planes for some rows, if there is one, goes on past them.
static __global__ void __launch_bounds__(ITEM_THREADS, 4)
    decode_heavy_groups(const __grid_constant__ pkmi_accumulation step, const __grid_constant__ Listing listing) {
  unsigned features = step.accumulator.features;
  pkmi_u64 after = (first_item() / features + 1) * step.heavy_rows;
  if (after >= step.source.rows || pkmi_is_refused(&step.source)) return;
  unsigned feature = (unsigned)(first_item() % features);
  pkmi_u64 group = group_at(step.source, listing, (unsigned)after);
  Span span = span_of(step.source, listing, group);
  if (span.end - span.begin > step.heavy_rows && heavy_cell(step, span, feature) == first_item())
    decode_cell(step, heavy_planes(step), first_item(), group * features + feature);
}

cudaError_t pkmi_launch_group_sums(const pkmi_accumulation *step, cudaStream_t stream) {
  const pkmi_accumulator *accumulator = &step->accumulator;
  const pkmi_source *source = &step->source;
  Listing listing = {0, source->rows, nullptr, nullptr, nullptr};
  cudaError_t error = cudaSuccess;
  if (source->kind == PKM_BY_INDEX) {
    listing.list = (pkmi_listed *)(step->state + 1);
    listing.cursors = (uint32_t *)(listing.list + source->rows);
    listing.starts = listing.cursors + source->index_limit + 1;
    error = group_rows(*source, listing, stream);
  }
  auto run = [&](auto kernel, pkmi_u64 threads) {
    if (!error)
      error = launch(kernel, (unsigned)pkmi_divide_up(threads, ITEM_THREADS), ITEM_THREADS, 0, stream, *step, listing);
  };
  bool has_vectors = accumulator->features % 4 == 0 &&
                     (uintptr_t)accumulator->values.data % (4ULL * pkmi_type_bytes(accumulator->values.type)) == 0;
  run(has_vectors ? sum_light_groups<4> : sum_light_groups<1>, accumulator->planes.cells / (has_vectors ? 4 : 1));
  if (source->rows <= step->heavy_rows) return error;
  run(sum_heavy_groups, pkmi_divide_up(source->rows, PIECE_ROWS) * accumulator->features);
  run(decode_heavy_groups, pkmi_heavy_cells(step));
  return error;
}
