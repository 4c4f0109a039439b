// Draws lines for any reducer. L2 serves too few atomics for every pixel to go to the table, so a block keeps a window
// of the canvas in shared memory, in one of two ways. A sample of the strokes chooses, alike in every block:
//
// - Short strokes: blocks share the segments. A window follows the block's own, and other strokes go to the table.
// - Long strokes: windows tile the canvas. Each has blocks that read all the segments, and draw only its part of them.
//
// A reducer is an Ink, whose functions the whole warp calls together, except for the first:
//
//   bool dip(row, Paint *)           what a row draws with; false if it draws nothing
//   void plot_place(is_on, paint, place)   in the window
//   void plot_cell(is_on, paint, cell)     in one of the source's cells, which may be under the window too
//   void flush()                     sends on what the warp has put off, after which the Ink may be copied
//   void open(), close()             the window, with the whole block, between barriers
#ifndef KERNELS_LINES_DRAW_CUH
#define KERNELS_LINES_DRAW_CUH

#include "kernels/lines/segments.cuh"

constexpr unsigned ROUND_STEPS = 64;  // a window may move after so many; at 16, sampling took a sixth of the time
constexpr unsigned MOST_WINDOW_ROUNDS = 1 << 13;  // their segments cannot overflow a 32-bit count
constexpr unsigned LEAST_SHARED_PIXELS = 16;      // to share a stroke among a warp costs as much as walking so many
constexpr unsigned PIXELS_FOR_A_TILE = 2;  // a stroke that is this long for each tile repays being read for them all

struct Window {
  pkmi_u32 x, y, width, height;
};

// The block's. It changes only between barriers, and has no cells outside a share of the steps.
static __shared__ __align__(16) Window window;

struct Paint {
  pkmi_u64 payload;
  pkmi_u32 key, category;
};

static PKMI_DEVICE pkmi_u64 cell_at(const pkmi_source &source, pkmi_u32 x, pkmi_u32 y, pkmi_u32 category) {
  return ((pkmi_u64)y * source.x.axis.pixels + x) * (pkmi_u32)source.index_limit + category;
}

static PKMI_DEVICE pkmi_u64 cell_at_place(const pkmi_source &source, unsigned place) {
  unsigned pitch = window.width * (unsigned)source.index_limit;
  return cell_at(source, window.x, window.y + place / pitch, 0) + place % pitch;
}

// Calls visit(place) for each of the window's cells, with the block's threads.
template <class Visit>
static PKMI_DEVICE void for_each_place(const pkmi_source &source, Visit visit) {
  unsigned places = window.width * window.height * (unsigned)source.index_limit;
  for (unsigned place = threadIdx.x; place < places; place += PKMI_SWEEP_THREADS) visit(place);
}

static PKMI_DEVICE bool is_in_window(pkmi_u32 x, pkmi_u32 y) {
  return (x - window.x < window.width) & (y - window.y < window.height);
}

template <class Ink>
static PKMI_DEVICE bool dip(const pkmi_source &source, const Ink &ink, pkmi_u64 row, Paint *paint) {
  pkmi_u64 category = pkmi_category_of_row(&source, row);
  paint->category = (pkmi_u32)category;
  return category != PKMI_NO_CELL && ink.dip(row, paint);
}

// Pixels are numbered as the window's places if they ARE_INSIDE it, and otherwise as the source's cells.
template <bool ARE_INSIDE>
struct Numbering {
  pkmi_u32 x_unit;
  pkmi_u64 y_unit, origin;

  PKMI_DEVICE explicit Numbering(const pkmi_source &source)
      : x_unit((pkmi_u32)source.index_limit),
        y_unit((pkmi_u64)(ARE_INSIDE ? window.width : source.x.axis.pixels) * x_unit),
        origin(ARE_INSIDE ? (pkmi_u64)window.x * x_unit + window.y * y_unit : 0) {}
};

template <bool ARE_INSIDE, class Ink>
static PKMI_DEVICE void plot(Ink &ink, bool is_on, Paint paint, pkmi_u64 at) {
  if (ARE_INSIDE) {
    ink.plot_place(is_on, paint, (unsigned)at);
  } else {
    ink.plot_cell(is_on, paint, at);
  }
}

template <bool ARE_INSIDE, pkmi_u32 STRIDE, class Ink>
static PKMI_DEVICE void walk(const pkmi_source &source, Ink &ink, pkmi_stroke stroke, pkmi_steps steps, Paint paint) {
  Numbering<ARE_INSIDE> by(source);
  pkmi_pen pen = pkmi_pen_at(&source, stroke, by.x_unit, by.y_unit, steps.first, STRIDE);
  pen.at += paint.category - by.origin;
  int left = (int)(steps.end - steps.first);
#pragma unroll 1
  for (int most = (int)~warp_min(~(unsigned)max(left, 0)); most > 0;
       most -= STRIDE, left -= STRIDE, pkmi_move_pen(&pen))
    plot<ARE_INSIDE>(ink, left > 0, paint, pen.at);
}

static PKMI_DEVICE pkmi_steps steps_in_window(const pkmi_source &source, pkmi_stroke stroke) {
  auto misses = [](pkmi_u32 start, int delta, pkmi_u32 lo, pkmi_u32 count) {
    return max(start, start + delta) < lo || min(start, start + delta) >= lo + count;
  };
  if (misses(stroke.x, stroke.dx, window.x, window.width) || misses(stroke.y, stroke.dy, window.y, window.height))
    return {0, 0};
  pkmi_steps steps = pkmi_steps_between(&source, stroke, pkmi_steps_of(stroke), 0, window.x, window.x + window.width);
  return pkmi_steps_between(&source, stroke, steps, 1, window.y, window.y + window.height);
}

// Each lane walks its own stroke. But the whole warp shares the longer ones in turn, if they are few enough to repay
// it.
template <bool IS_TILED, class Ink>
static PKMI_DEVICE void draw_strokes(const pkmi_source &source, Ink &ink, pkmi_stroke stroke, pkmi_u64 row) {
  pkmi_steps steps = IS_TILED ? steps_in_window(source, stroke) : pkmi_steps_of(stroke);
  if (!IS_TILED) __builtin_assume(steps.first <= 1);
  Paint paint = {};
  bool is_on = steps.first < steps.end && dip(source, ink, row, &paint);
  pkmi_u32 pixels = is_on ? steps.end - steps.first : 0;
  unsigned shared = 0;
  if (__any_sync(ALL_LANES, pixels > LEAST_SHARED_PIXELS)) {
    shared = __ballot_sync(ALL_LANES, pixels > LEAST_SHARED_PIXELS + min(warp_sum(pixels / 16) / 4, 1024));
    if (__popc(shared) * LEAST_SHARED_PIXELS > ~warp_min(~pixels)) shared = 0;
  }
  bool is_own = is_on && !(shared >> lane() & 1);
  bool is_inside =
      IS_TILED || (is_in_window(stroke.x, stroke.y) & is_in_window(stroke.x + stroke.dx, stroke.y + stroke.dy));
  if (__any_sync(ALL_LANES, is_own && is_inside))
    walk<true, 1>(source, ink, stroke, {steps.first, is_own && is_inside ? steps.end : 0}, paint);
  if (!IS_TILED && __any_sync(ALL_LANES, is_own && !is_inside))
    walk<false, 1>(source, ink, stroke, {steps.first, is_own && !is_inside ? steps.end : 0}, paint);
  for (; shared; shared &= shared - 1) {
    auto theirs = [&](auto mine) { return __shfl_sync(ALL_LANES, mine, __ffs((int)shared) - 1); };
    pkmi_stroke whole = {theirs(stroke.x), theirs(stroke.y), theirs(stroke.dx), theirs(stroke.dy), 0};
    pkmi_steps part = {theirs(steps.first) + lane(), theirs(steps.end)};
    Paint alike = {theirs(paint.payload), theirs(paint.key), theirs(paint.category)};
    if (IS_TILED || theirs((int)is_inside)) {
      walk<true, PKMI_LANES>(source, ink, whole, part, alike);
    } else {
      walk<false, PKMI_LANES>(source, ink, whole, part, alike);
    }
  }
}

// Every hop draws its last pixel, and most draw no other, which then needs no pen.
template <bool ARE_INSIDE, class Ink>
static PKMI_DEVICE void walk_hops(const pkmi_source &source, Ink &ink, Hops hops, pkmi_u64 row, bool is_on) {
  if (!__any_sync(ALL_LANES, is_on)) return;
#pragma unroll 1
  for (int i = 0; i < PKMI_STRIP_SEGMENTS; i++, row += source.lines.are_tracks) {
    pkmi_stroke stroke = hops.take();
    Paint paint = {};
    bool draws = is_on && dip(source, ink, row, &paint);
    Numbering<ARE_INSIDE> by(source);
    plot<ARE_INSIDE>(ink, draws, paint, (pkmi_u64)hops.x * by.x_unit + hops.y * by.y_unit + paint.category - by.origin);
    pkmi_u32 length = draws ? pkmi_length_of(stroke) : 0;
    if (__any_sync(ALL_LANES, length > 1)) walk<ARE_INSIDE, 1>(source, ink, stroke, {1, length}, paint);
  }
}

template <bool IS_TILED, class Ink>
static __device__ __noinline__ void draw_clipped(const pkmi_source &source, Ink ink, const Strip strip,
                                                 unsigned left_out) {
  for_each_clipped_stroke(source, strip, left_out,
                          [&](pkmi_stroke stroke, pkmi_u64 row) { draw_strokes<IS_TILED>(source, ink, stroke, row); });
  ink.flush();
}

template <bool IS_TILED, class Ink>
static PKMI_DEVICE void draw_round(const pkmi_source &source, const pkmi_drawing &plan, const Steps &steps, Ink &ink,
                                   pkmi_u64 first, unsigned count) {
  pkmi_u64 outer = first / steps.inner, inner = first % steps.inner;
  auto take = [&](pkmi_stroke stroke, pkmi_u64 row) { draw_strokes<IS_TILED>(source, ink, stroke, row); };
  auto take_hops = [&](Hops hops, pkmi_u64 row, uint2 least, uint2 most) {
    bool is_inside = is_in_window(least.x, least.y) & is_in_window(most.x, most.y);
    walk_hops<true>(source, ink, hops, row, is_inside);
    walk_hops<false>(source, ink, hops, row, !is_inside);
  };
#pragma unroll 1
  for (; count; count--) {
    Strip strip = strip_at(source, plan, steps, outer, inner);
    if (++inner == steps.inner) inner = 0, outer++;
    if (!IS_TILED && count > 1) prefetch_strip(source, strip_at(source, plan, steps, outer, inner));
    if (strip.segments && source.lines.are_tracks) ink.prefetch_row(strip.vertex - source.lines.first);
    unsigned left_out = for_each_whole_stroke<!IS_TILED>(source, strip, take, take_hops);
    if (__builtin_expect(__any_sync(ALL_LANES, (int)left_out), 0)) {
      ink.flush();
      draw_clipped<IS_TILED>(source, ink, strip, left_out);
    }
  }
}

// The least of each of four numbers over the block, for every thread.
static PKMI_DEVICE uint4 least_in_block(uint4 own) {
  __shared__ uint4 of_warps[PKMI_SWEEP_WARPS];
  auto least = [](uint4 four) { return uint4{warp_min(four.x), warp_min(four.y), warp_min(four.z), warp_min(four.w)}; };
  own = least(own);
  __syncthreads();
  if (lane() == 0) of_warps[threadIdx.x / PKMI_LANES] = own;
  __syncthreads();
  return least(of_warps[lane()]);
}

static __device__ __noinline__ bool are_long(const pkmi_source &source, const pkmi_drawing &plan, const Steps &steps) {
  __shared__ float of_warps[PKMI_SWEEP_WARPS];
  auto sum = [](float own) {
    for (int apart = 1; apart < PKMI_LANES; apart *= 2) own += __shfl_xor_sync(ALL_LANES, own, apart);
    return own;
  };
  bool exists;
  pkmi_stroke stroke = sample_stroke(source, plan, steps, 0, steps.count, &exists);
  float gain = sum(exists ? (float)pkmi_length_of(stroke) - (float)(PIXELS_FOR_A_TILE * plan.tiles) : 0);
  __syncthreads();
  if (lane() == 0) of_warps[threadIdx.x / PKMI_LANES] = gain;
  __syncthreads();
  return sum(of_warps[lane()]) > 0;
}

// The window for a round: the one that the block has if that holds a sample of the round's strokes, and otherwise one
// in their shape, around their middle, or none.
static __device__ __noinline__ Window follow(const pkmi_source &source, const pkmi_drawing &plan, const Steps &steps,
                                             pkmi_u64 first, unsigned count) {
  Window held = window;
  pkmi_u32 all_x = source.x.axis.pixels, all_y = source.y.axis.pixels;
  if (plan.tiles <= 1) return plan.tiles ? Window{0, 0, all_x, all_y} : held;
  bool exists;
  pkmi_stroke stroke = sample_stroke(source, plan, steps, first, count, &exists);
  pkmi_u32 x = stroke.x + stroke.dx, y = stroke.y + stroke.dy;
  uint4 own = {min(stroke.x, x), min(stroke.y, y), ~max(stroke.x, x), ~max(stroke.y, y)};
  uint4 box = least_in_block(stroke.first <= pkmi_length_of(stroke) ? own : uint4{~0U, ~0U, ~0U, ~0U});
  Window seen = {box.x, box.y, ~box.z - box.x + 1, ~box.w - box.y + 1};
  if (box.x == ~0U || (seen.x >= held.x && seen.x + seen.width <= held.x + held.width && seen.y >= held.y &&
                       seen.y + seen.height <= held.y + held.height))
    return held;
  pkmi_u32 room = plan.window_pixels;
  if (plan.needs_every_stroke && (pkmi_u64)seen.width * seen.height > room) return Window{};
  pkmi_u32 height = (pkmi_u32)sqrtf((float)room * (float)seen.height / (float)seen.width);
  pkmi_u32 width = min(all_x, room / min(min(max(height, 1U), all_y), room));
  height = min(all_y, room / width);
  auto start = [](pkmi_u32 middle, pkmi_u32 length, pkmi_u32 all) {
    return min(max(middle, length / 2) - length / 2, all - length);
  };
  return {start(seen.x + seen.width / 2, width, all_x), start(seen.y + seen.height / 2, height, all_y), width, height};
}

template <class Ink>
static PKMI_DEVICE void move_window(Ink &ink, Window next) {
  ink.flush();
  __syncthreads();
  ink.close();
  __syncthreads();
  if (threadIdx.x == 0) window = next;
  __syncthreads();
  ink.open();
  __syncthreads();
}

// Draws the part'th of `parts` equal shares of the steps.
template <bool IS_TILED, class Ink>
static PKMI_DEVICE void draw_share(const pkmi_source &source, const pkmi_drawing &plan, const Steps &steps, Ink &ink,
                                   unsigned part, unsigned parts, Window tile) {
  pkmi_u64 each = steps.count / parts, spare = steps.count % parts;
  pkmi_u64 first = each * part + pkmi_smaller(part, spare), end = first + each + (part < spare);
  for (unsigned rounds = 0; first < end; first += ROUND_STEPS, rounds++) {
    unsigned count = (unsigned)pkmi_smaller(end - first, ROUND_STEPS);
    Window next = IS_TILED ? tile : follow(source, plan, steps, first, count);
    if (next.x != window.x || next.y != window.y || next.width != window.width || next.height != window.height ||
        rounds % MOST_WINDOW_ROUNDS == 0)
      move_window(ink, next);
    draw_round<IS_TILED>(source, plan, steps, ink, first, count);
  }
  move_window(ink, Window{});
}

template <bool HAS_WINDOWS, class Ink>
static PKMI_DEVICE void draw_lines(const pkmi_source &source, const pkmi_drawing &plan, Ink &ink) {
  __shared__ Steps steps;  // which would take eight registers
  __syncthreads();
  if (threadIdx.x == 0) {
    steps = steps_of(source, plan);
    window = {};
  }
  __syncthreads();
  if (steps.count == 0) return;
  if (!HAS_WINDOWS || plan.tiles <= 1 || !are_long(source, plan, steps)) {
    draw_share<false>(source, plan, steps, ink, blockIdx.x, gridDim.x, Window{});
    return;
  }
  unsigned parts = (unsigned)pkmi_larger(gridDim.x / plan.tiles, 1);
  pkmi_u64 across = pkmi_divide_up(source.x.axis.pixels, plan.tile_width);
  for (pkmi_u64 item = blockIdx.x; item < plan.tiles * parts; item += gridDim.x) {
    pkmi_u32 x = (pkmi_u32)(item % plan.tiles % across) * plan.tile_width;
    pkmi_u32 y = (pkmi_u32)(item % plan.tiles / across) * plan.tile_height;
    Window tile = {x, y, min(plan.tile_width, source.x.axis.pixels - x),
                   min(plan.tile_height, source.y.axis.pixels - y)};
    draw_share<true>(source, plan, steps, ink, (unsigned)(item / plan.tiles), parts, tile);
  }
}

// One feature of a reducer's values.
struct Feature {
  pkm_column values;
  unsigned count, number;

  PKMI_DEVICE pkmi_u64 raw_at(pkmi_u64 row) const { return pkmi_raw_at(values, row * count + number); }
  PKMI_DEVICE pkmi_u64 cell_for(pkmi_u64 cell) const { return cell * count + number; }
  PKMI_DEVICE void prefetch_row(pkmi_u64 row) const {
    if (values.type) prefetch(values, row * count + number);
  }
};

#endif
