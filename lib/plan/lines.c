#include "lib/plan/lines.h"

enum {
  THREAD_ROUND_TILES = 16, /* their strokes stay in a core's cache */
  MOST_ROUND_TILES = 256,
  MOST_CPU_THREADS = PKMI_MOST_BANDS,
  PIXELS_FOR_A_SEGMENT = 4, /* making a stroke costs as much as drawing so many */
  PIXELS_FOR_A_THREAD = 1 << 17,
  THREAD_BANDS = 8,
  BAND_CELLS = 1 << 16,            /* that stay in a core's cache */
  LEAST_BANDED_LENGTH = 16,        /* shorter strokes do not repay one thread's sorting */
  ACROSS_SEGMENTS = 16,            /* of each line, in a tile that is read a vertex at a time */
  BLOCKS_FOR_A_MULTIPROCESSOR = 6, /* one at a time: the later ones even out the load */
  LEAST_GROUPED_LINES = 256,
  MOST_MOVING_BOUNDS =
      28 << 10, /* more leave too little L1 for a selection's spilled registers: 15% slower on tracks */
};

/* Whether the next line is nearer in memory than the next vertex. A shared coordinate has no say. */
static int are_lines_adjacent(const pkmi_lines *lines) {
  const pkmi_vertices *own = lines->y.line_stride ? &lines->y : &lines->x;
  return lines->count > 1 && own->line_stride && own->line_stride < own->vertex_stride;
}

static void cut_tiles(const pkmi_lines *lines, pkmi_cpu_drawing *plan) {
  pkmi_u64 segments = pkmi_larger(plan->end - plan->first, 1);
  int has_many = lines->count >= ACROSS_SEGMENTS;
  plan->is_across = has_many && (segments < ACROSS_SEGMENTS || are_lines_adjacent(lines));
  pkmi_u64 most = PKMI_TILE_SEGMENTS;
  if (are_lines_adjacent(lines)) most = pkmi_larger(PKMI_TILE_SEGMENTS / lines->count, ACROSS_SEGMENTS);
  plan->tile_segments = (unsigned)pkmi_smaller(segments, most);
  plan->tile_lines = (unsigned)pkmi_smaller(PKMI_TILE_SEGMENTS / plan->tile_segments, lines->count);
  plan->line_blocks = pkmi_divide_up(lines->count, plan->tile_lines);
  plan->order = (pkmi_order){plan->line_blocks * pkmi_divide_up(segments, plan->tile_segments), 1};
}

static pkmi_u64 round_tiles_for(pkmi_u64 tiles, uint64_t threads) {
  return pkmi_smaller(tiles,
                      pkmi_smaller(THREAD_ROUND_TILES * pkmi_smaller(threads, MOST_CPU_THREADS), MOST_ROUND_TILES));
}

pkmi_cpu_drawing pkmi_plan_cpu_drawing(const pkmi_source *source, uint64_t most_threads, uint64_t length) {
  pkmi_cpu_drawing plan = {0};
  pkmi_find_vertices(source, &plan.first, &plan.end);
  cut_tiles(&source->lines, &plan);
  pkmi_u64 segments = pkmi_smaller(source->lines.count * (plan.end - plan.first), UINT32_MAX);
  pkmi_u64 repaid = pkmi_larger(segments * (length + PIXELS_FOR_A_SEGMENT) / PIXELS_FOR_A_THREAD, 1);
  plan.threads = (unsigned)pkmi_smaller(repaid, pkmi_smaller(most_threads, MOST_CPU_THREADS));
  plan.round_tiles = round_tiles_for(plan.order.count, plan.threads);
  /* A track's neighbouring tiles lie in the same bands, which would leave a round's drawing to one thread. */
  if (plan.threads > 1 && plan.line_blocks == 1) plan.order = pkmi_scrambled_order(plan.order.count);

  pkmi_u32 height = source->y.axis.pixels;
  pkmi_u64 bands = plan.threads > 1 ? THREAD_BANDS * plan.threads : 1;
  if (length >= LEAST_BANDED_LENGTH)
    bands = pkmi_larger(bands, (pkmi_u64)height * source->x.axis.pixels * source->index_limit / BAND_CELLS);
  while ((height - 1) >> plan.band_shift >= pkmi_smaller(bands, PKMI_MOST_BANDS)) plan.band_shift++;
  plan.bands = ((height - 1) >> plan.band_shift) + 1;
  return plan;
}

size_t pkmi_lines_scratch_bytes(const pkm_context *context, const pkmi_source *source) {
  if (context->device == PKM_CUDA) return sizeof(pkmi_request_state);
  if (pkmi_segment_count(&source->lines) == 0) return 0;
  pkmi_cpu_drawing plan = {.first = source->lines.first, .end = source->lines.end};
  cut_tiles(&source->lines, &plan);
  return round_tiles_for(plan.order.count, context->threads ? context->threads : MOST_CPU_THREADS) *
         sizeof(pkmi_stroke_tile);
}

/* The least shift, up to a step's, that reaches `count`. */
static unsigned shift_reaching(pkmi_u64 count) {
  unsigned shift = 0;
  while (shift < PKMI_STEP_SHIFT && 1ULL << shift < count) shift++;
  return shift;
}

/* Windows that are as nearly square as the canvas allows cut the fewest strokes. */
static void tile_canvas(const pkmi_source *source, pkmi_drawing *plan) {
  pkmi_u32 width = source->x.axis.pixels;
  pkmi_u32 height = source->y.axis.pixels;
  pkmi_u64 side = 1;
  while (side * side < plan->window_pixels) side *= 2;
  pkmi_u64 most_width = pkmi_smaller(pkmi_larger(side, plan->window_pixels / height), plan->window_pixels);
  pkmi_u64 across = pkmi_divide_up(width, most_width);
  plan->tile_width = (unsigned)pkmi_divide_up(width, across);
  pkmi_u64 down = pkmi_divide_up(height, plan->window_pixels / plan->tile_width);
  plan->tile_height = (unsigned)pkmi_divide_up(height, down);
  plan->tiles = across * down;
}

/* Time series move along x together, so a few vertices of very many of them fall in one window. */
static void shape_steps(const pkmi_source *source, pkmi_u64 strips, pkmi_drawing *plan) {
  const pkmi_lines *lines = &source->lines;
  pkmi_u64 pixels = (pkmi_u64)source->x.axis.pixels * source->y.axis.pixels;
  plan->is_across = are_lines_adjacent(lines);
  plan->is_by_vertex = lines->count >= LEAST_GROUPED_LINES;
  plan->strip_shift = shift_reaching(strips);
  if (plan->is_by_vertex && plan->window_pixels) {
    pkmi_u64 in_window = (pkmi_u64)((__uint128_t)strips * plan->window_pixels / pixels);
    plan->strip_shift = (unsigned)pkmi_smaller(shift_reaching(in_window / 2), pkmi_smaller(plan->strip_shift, 3));
  } else if (plan->is_across) {
    plan->strip_shift =
        (unsigned)pkmi_smaller(plan->strip_shift, PKMI_STEP_SHIFT - pkmi_smaller(shift_reaching(lines->count), 5));
  }
  plan->strip_shift = (unsigned)pkmi_larger(
      plan->strip_shift, pkmi_smaller(PKMI_STEP_SHIFT - shift_reaching(lines->count), shift_reaching(strips)));
}

pkmi_drawing pkmi_plan_drawing(const pkmi_source *source, const pkmi_gpu *gpu, pkmi_line_kernel kernel) {
  const pkmi_lines *lines = &source->lines;
  pkmi_drawing plan = {.shared_limit = (unsigned)gpu->shared_bytes - PKMI_STATIC_SHARED_BYTES};
  /* A one-shot sum's blocks wait for each other, and have a table to clear and decode even if there is no segment. */
  if (kernel == PKMI_SUM_LINES)
    plan.blocks = (unsigned)pkmi_smaller((unsigned)gpu->multiprocessors, PKMI_MOST_CLOSING_BLOCKS);
  if (pkmi_segment_count(lines) == 0) return plan;
  if (kernel != PKMI_SUM_LINES) {
    unsigned queue_bytes = kernel == PKMI_SELECT_LINES ? PKMI_LINE_QUEUE_BYTES : 0;
    pkmi_u64 places = (plan.shared_limit - queue_bytes) / sizeof(pkmi_u32);
    pkmi_u64 pixels = (pkmi_u64)source->x.axis.pixels * source->y.axis.pixels;
    plan.needs_every_stroke = kernel == PKMI_SELECT_LINES;
    if (kernel == PKMI_SELECT_LINES && pixels > places / source->index_limit)
      places = pkmi_smaller(places, MOST_MOVING_BOUNDS);
    plan.window_pixels = (unsigned)pkmi_smaller(places / source->index_limit, pixels);
    plan.shared_bytes = queue_bytes + (unsigned)(plan.window_pixels * source->index_limit * sizeof(pkmi_u32));
    if (plan.window_pixels) tile_canvas(source, &plan);
  }
  pkmi_u64 strips = pkmi_divide_up(lines->end - lines->first, PKMI_STRIP_SEGMENTS);
  shape_steps(source, strips, &plan);
  if (plan.blocks) return plan;
  pkmi_u64 steps = pkmi_divide_up(strips, 1ULL << plan.strip_shift) *
                   pkmi_divide_up(lines->count, 1ULL << (PKMI_STEP_SHIFT - plan.strip_shift));
  pkmi_u64 most = (pkmi_u64)BLOCKS_FOR_A_MULTIPROCESSOR * (unsigned)gpu->multiprocessors;
  plan.blocks =
      (unsigned)pkmi_smaller(pkmi_smaller(steps, most) * pkmi_smaller(pkmi_larger(plan.tiles, 1), most), most);
  return plan;
}
