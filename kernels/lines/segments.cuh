// Reads lines. In each of a block's steps, a thread takes a strip of one line's segments, and turns them into strokes.
#ifndef KERNELS_LINES_SEGMENTS_CUH
#define KERNELS_LINES_SEGMENTS_CUH

#include "kernels/common/grid.cuh"
#include "lib/core/lines.h"

// A strip needs its segments' ends, and the vertex before them, which may be a break.
constexpr int STRIP_VERTICES = PKMI_STRIP_SEGMENTS + 2;

// Step i is at i / inner along the lines and i % inner across them, or the reverse.
struct Steps {
  pkmi_u64 first, end;  // the vertices that start segments
  pkmi_u64 inner, count;
};

static PKMI_DEVICE Steps steps_of(const pkmi_source &source, const pkmi_drawing &plan) {
  Steps steps;
  pkmi_find_vertices(&source, &steps.first, &steps.end);
  auto divide_up = [](pkmi_u64 count, unsigned shift) { return (count + (1U << shift) - 1) >> shift; };
  pkmi_u64 along = divide_up(pkmi_divide_up(steps.end - steps.first, PKMI_STRIP_SEGMENTS), plan.strip_shift);
  pkmi_u64 across = divide_up(source.lines.count, PKMI_STEP_SHIFT - plan.strip_shift);
  steps.inner = plan.is_by_vertex ? across : along;
  steps.count = along * across;
  return steps;
}

struct Strip {
  pkmi_u64 line, vertex;
  unsigned segments;  // 0 for a thread that has none
};

static PKMI_DEVICE Strip strip_at(const pkmi_source &source, const pkmi_drawing &plan, const Steps &steps,
                                  pkmi_u64 outer, pkmi_u64 inner) {
  unsigned line_shift = PKMI_STEP_SHIFT - plan.strip_shift;
  unsigned low_shift = plan.is_across ? line_shift : plan.strip_shift;
  unsigned low = threadIdx.x & ((1U << low_shift) - 1), high = threadIdx.x >> low_shift;
  pkmi_u64 strip = ((plan.is_by_vertex ? outer : inner) << plan.strip_shift) + (plan.is_across ? high : low);
  Strip own = {((plan.is_by_vertex ? inner : outer) << line_shift) + (plan.is_across ? low : high),
               steps.first + strip * PKMI_STRIP_SEGMENTS, 0};
  if (own.line < source.lines.count && own.vertex < steps.end)
    own.segments = (unsigned)pkmi_smaller(steps.end - own.vertex, PKMI_STRIP_SEGMENTS);
  return own;
}

// The codes of one coordinate: of the vertex before the strip, and on from there. Those past its end are breaks.
struct Codes {
  pkmi_u32 of[STRIP_VERTICES];

  // A loop that indexed them would put them in memory.
  PKMI_DEVICE void shift_in(pkmi_u32 code) {
#pragma unroll
    for (int i = 0; i + 1 < STRIP_VERTICES; i++) of[i] = of[i + 1];
    of[STRIP_VERTICES - 1] = code;
  }
};

static PKMI_DEVICE bool has_vertex(const Strip &strip, int i) {
  return strip.segments && (i ? (unsigned)i <= strip.segments + 1 : strip.vertex > 0);
}

template <class Coordinate>
struct Loaded {
  Coordinate of[STRIP_VERTICES];

  PKMI_DEVICE Loaded(const pkmi_axis_map &map, const pkmi_vertices &vertices, const Strip &strip) {
    const Coordinate *at = (const Coordinate *)map.column.data + strip.line * vertices.line_stride +
                           (strip.vertex - 1) * vertices.vertex_stride;
#pragma unroll
    for (int i = 0; i < STRIP_VERTICES; i++, at += vertices.vertex_stride)
      of[i] = has_vertex(strip, i) ? __ldg(at) : (Coordinate)NAN;
  }

  // The vertex before the strip matters only if it is a break.
  PKMI_DEVICE Codes codes(const pkmi_axis_map &map, const pkmi_vertices &vertices) const {
    Codes codes;
    bool are_sure = true;
    codes.of[0] = isfinite(of[0]) ? 0 : PKMI_UNSURE | PKMI_BREAK;
#pragma unroll
    for (int i = 1; i < STRIP_VERTICES; i++) {
      codes.of[i] = pkmi_pixel_inside(&map, PKM_LINEAR, of[i]);
      are_sure &= pkmi_is_sure(&vertices, of[i]);
    }
    if (are_sure) return codes;
#pragma unroll
    for (int i = 1; i < STRIP_VERTICES; i++) {
      if (!pkmi_is_sure(&vertices, of[i])) codes.of[i] = pkmi_unsure_code(&map, of[i]);
    }
    return codes;
  }
};

// Every type, and the logarithm, would swell a loop that inlined them.
static __device__ __noinline__ Codes read_any_codes(const pkmi_axis_map &map, const pkmi_vertices &vertices,
                                                    const Strip strip) {
  Codes codes = {};
#pragma unroll 1
  for (int i = 0; i < STRIP_VERTICES; i++) {
    double x = has_vertex(strip, i) ? pkmi_vertex_at(&map, &vertices, strip.line, strip.vertex + i - 1) : NAN;
    codes.shift_in(pkmi_code_of(&map, &vertices, map.axis.scale, x));
  }
  return codes;
}

static PKMI_DEVICE void read_codes(const pkmi_source &source, const Strip &strip, Codes *x, Codes *y) {
  const pkmi_lines &lines = source.lines;
  auto read_as = [&](auto type) {
    Loaded<decltype(type)> xs(source.x, lines.x, strip), ys(source.y, lines.y, strip);
    *x = xs.codes(source.x, lines.x);
    *y = ys.codes(source.y, lines.y);
  };
  bool are_alike = source.x.column.type == source.y.column.type && source.x.axis.scale == PKM_LINEAR &&
                   source.y.axis.scale == PKM_LINEAR;
  if (are_alike && source.x.column.type == PKM_F32) {
    read_as(0.0F);
  } else if (are_alike && source.x.column.type == PKM_F64) {
    read_as(0.0);
  } else {
    *x = read_any_codes(source.x, lines.x, strip);
    *y = read_any_codes(source.y, lines.y, strip);
  }
}

static PKMI_DEVICE void prefetch(pkm_column column, pkmi_u64 i) {
  asm volatile("prefetch.global.L2 [%0];" ::"l"((const char *)column.data + i * pkmi_type_bytes(column.type)));
}

// A block has its multiprocessor to itself, and too few loads in flight to keep memory busy.
static PKMI_DEVICE void prefetch_strip(const pkmi_source &source, const Strip &strip) {
  if (!strip.segments) return;
  const pkmi_lines &lines = source.lines;
  prefetch(source.x.column, strip.line * lines.x.line_stride + strip.vertex * lines.x.vertex_stride);
  prefetch(source.y.column, strip.line * lines.y.line_stride + strip.vertex * lines.y.vertex_stride);
}

static PKMI_DEVICE pkmi_u64 row_of(const pkmi_source &source, pkmi_u64 line, pkmi_u64 vertex) {
  const pkmi_lines &lines = source.lines;
  if (lines.offsets.type) return pkmi_row_of_vertex(&lines, vertex, 0, source.rows - 1);
  return lines.are_tracks ? vertex - lines.first : line;
}

// A whole strip of short segments inside the canvas, none of which starts a line. Most of a long track's are such, and
// they take a third of the registers in this form.
struct Hops {
  pkmi_u32 x, y;
  pkmi_u32 dxs, dys;  // a signed byte for each

  PKMI_DEVICE pkmi_stroke take() {
    int dx = (signed char)dxs, dy = (signed char)dys;  // NOLINT(bugprone-signed-char-misuse,cert-str34-c)
    pkmi_stroke stroke = {x, y, dx, dy, 1};
    *this = {x + dx, y + dy, dxs >> 8, dys >> 8};
    return stroke;
  }
};

static_assert(PKMI_STRIP_SEGMENTS <= sizeof(pkmi_u32), "a strip's hops fit a word");

constexpr unsigned MOST_HOP_SPAN = 48;  // of a strip, in pixels along an axis. It is well within a signed byte

// One coordinate of a strip: the range of its codes, and their differences as Hops has them.
struct Span {
  pkmi_u32 least, most, deltas;

  PKMI_DEVICE explicit Span(const Codes &codes) : least(codes.of[1]), most(codes.of[1]), deltas(0) {
#pragma unroll
    for (int i = 2; i < STRIP_VERTICES; i++) {
      least = min(least, codes.of[i]);
      most = max(most, codes.of[i]);
      deltas = __byte_perm(deltas, codes.of[i] - codes.of[i - 1], 0x4321);
    }
  }
};

// For segment i of a strip: it may be clipped; and it starts its line.
constexpr unsigned MAY_BE_CLIPPED = 1, STARTS = 1 << PKMI_STRIP_SEGMENTS;

// Calls take(stroke, row) for each of a strip's segments, with the whole warp, as often as any lane needs. Those that
// may be clipped, which takes many registers, are left out, and have their bits in the result. If every strip is hops,
// it calls take_hops(hops, row, least, most) instead, with the corners of their box.
template <bool MAY_HOP, class Take, class TakeHops>
static PKMI_DEVICE unsigned for_each_whole_stroke(const pkmi_source &source, const Strip &strip, Take take,
                                                  TakeHops take_hops) {
  const pkmi_lines &lines = source.lines;
  Codes x, y;
  read_codes(source, strip, &x, &y);
  pkmi_u64 row = strip.segments ? row_of(source, strip.line, strip.vertex) : 0;
  Span across(x), down(y);
  bool are_hops = (x.of[0] | y.of[0] | across.most | down.most) < PKMI_UNSURE &&
                  max(across.most - across.least, down.most - down.least) <= MOST_HOP_SPAN;
  if (MAY_HOP && !lines.offsets.type && __all_sync(ALL_LANES, are_hops)) {
    take_hops(Hops{x.of[1], y.of[1], across.deltas, down.deltas}, row, {across.least, down.least},
              {across.most, down.most});
    return 0;
  }
  unsigned left_out = 0;
#pragma unroll 1
  for (unsigned i = 0; __any_sync(ALL_LANES, i < strip.segments); i++) {
    bool starts = pkmi_is_break(x.of[0], y.of[0]);
    bool is_gap = false;
    if (lines.offsets.type && i < strip.segments) {
      pkmi_u64 vertex = strip.vertex + i;
      if (pkmi_line_offset(&lines, row + 1) <= vertex)
        row = pkmi_row_of_vertex(&lines, vertex, row + 1, source.rows - 1);
      starts |= pkmi_line_offset(&lines, row) == vertex;
      is_gap = pkmi_line_offset(&lines, row + 1) == vertex + 1;
    }
    pkmi_stroke stroke = pkmi_whole_stroke(x.of[1], y.of[1], x.of[2], y.of[2], starts);
    if (is_gap || (x.of[1] | y.of[1] | x.of[2] | y.of[2]) >= PKMI_UNSURE) {
      stroke = pkmi_no_stroke();
      if (!is_gap && !pkmi_is_unseen(x.of[1], y.of[1], x.of[2], y.of[2]))
        left_out |= (MAY_BE_CLIPPED | (starts ? STARTS : 0)) << i;
    }
    take(stroke, row);
    row += lines.are_tracks;
    x.shift_in(0);
    y.shift_in(0);
  }
  return left_out;
}

// The same for those that were left out.
template <class Take>
static PKMI_DEVICE void for_each_clipped_stroke(const pkmi_source &source, const Strip &strip, unsigned left_out,
                                                Take take) {
#pragma unroll 1
  for (unsigned left = left_out % STARTS; __any_sync(ALL_LANES, (int)left); left &= left - 1) {
    unsigned i = __ffs((int)left) - 1;
    take(left ? pkmi_stroke_at(&source, strip.line, strip.vertex + i, (left_out & STARTS << i) != 0) : pkmi_no_stroke(),
         left ? row_of(source, strip.line, strip.vertex + i) : 0);
  }
}

// A stroke of this thread's from one of some steps, so that the block's are a sample of them all. It may have no pixel.
static PKMI_DEVICE pkmi_stroke sample_stroke(const pkmi_source &source, const pkmi_drawing &plan, const Steps &steps,
                                             pkmi_u64 first, pkmi_u64 count, bool *exists) {
  pkmi_u64 step = first + __umul64hi(threadIdx.x * 0x9E3779B97F4A7C15ULL, count);
  Strip strip = strip_at(source, plan, steps, step / steps.inner, step % steps.inner);
  *exists = strip.segments;
  if (!strip.segments) return pkmi_no_stroke();
  return pkmi_stroke_at(&source, strip.line, strip.vertex + (threadIdx.x / PKMI_LANES + threadIdx.x) % strip.segments,
                        0);
}

#endif
