/* Draws the shape of a stress input for counts and sums from its seed. */
#include "lib/stress/round.h"
#include "lib/stress/types.h"

enum {
  MOST_SMALL_CELLS = 1 << 11,
  MOST_HEADER_CELLS = 1 << 13, /* a user's totals are read on the host, in every trial */
  MOST_CPU_CELLS = 1 << 15,
  ROWS_TO_CARRY = 1 << 12, /* in one cell, of either float type */
  /* On a GPU, the library gives each block a table while that fits its shared memory. With more cells, its blocks
   * exchange the rows of a batch that has 2^21 or more. */
  BLOCK_TABLE_CELLS = 1 << 16,
  EXCHANGED_BATCH = 5 << 19,
  MOST_GPU_CELLS = 1 << 21,
  MOST_F64_CELLS = 1 << 18, /* a table of their variances then takes 400 MiB */
};

const stress_pattern stress_sum_patterns[SUM_PATTERN_COUNT] = {
    {"one-cell", .distribution = ONE_CELL},
    {"warp", .distribution = CELL_PER_WARP},
    {"zipf", .distribution = ZIPF_CELLS},
    {"runs", .distribution = RUNS},
    {"crowded", .distribution = CROWDED_CELLS},
    {"carries", .values = CARRYING_VALUES},
    {"cancelling", .cancels = 1},
    {"spread", .values = SPREAD_VALUES},
    {"outliers", .values = OUTLYING_VALUES},
    {"specials", .values = SPECIAL_VALUES},
    /* The first addition to a cell sets its flags, so most rows race for that. */
    {"duels", .distribution = FEW_ROWS_PER_CELL},
};

/* A small round's `total_work` is its most rows. */
const stress_size stress_sum_sizes[SIZE_COUNT] = {
    {"small", .total_work = 1 << 14, .most_blocks = 16, .trials = 2, .bulk_every = 8, .bulk_rows = {1 << 18, 5 << 19},
     .most_copies = 2},
    {"medium", .total_work = 1 << 16, .most_blocks = 1 << 14, .trials = 4, .bulk_every = 32,
     .bulk_rows = {1 << 19, 5 << 19}, .bulk_seconds = 0.05, .bulk_for_header = 1, .most_copies = 8},
    {"large", .total_work = 1 << 16, .most_blocks = 1 << 14, .trials = 4, .bulk_every = 1,
     .bulk_rows = {1 << 21, 5 << 19}, .bulk_seconds = 0.2, .bulk_for_header = 1, .most_copies = 16},
};

static int has_selection(const stress_request *request) {
  return request->count && request->ops[request->count - 1] == PKM_MIN;
}

/* Unless the pattern says otherwise, a third of the inputs carry, and half cancel. */
static void draw_distributions(uint64_t *state, stress_round *round) {
  static const stress_distribution cells[] = {ANY_CELL, ANY_CELL, CELL_PER_WARP, ZIPF_CELLS, RUNS, CROWDED_CELLS};
  static const stress_values values[] = {CARRYING_VALUES, CARRYING_VALUES, RANDOM_VALUES,
                                         RANDOM_VALUES,   SPREAD_VALUES,   OUTLYING_VALUES};
  const stress_pattern *pattern = round->pattern;
  round->distribution = pattern->distribution ? pattern->distribution : cells[draw_below(state, LENGTH(cells))];
  round->values = pattern->values ? pattern->values : values[draw_below(state, LENGTH(values))];
  round->cancels = pattern->cancels || one_in(state, 2);
}

static pkm_type draw_type(uint64_t *state, const stress_case *tested) {
  static const pkm_type types[] = {PKM_F32, PKM_F32, PKM_F32, PKM_F32, PKM_I32, PKM_U32,
                                   PKM_F64, PKM_F64, PKM_F64, PKM_F64, PKM_I64, PKM_U64};
  if (tested->subject.type != PKM_NO_TYPE) return tested->subject.type;
  return types[draw_below(state, has_selection(&tested->request) ? LENGTH(types) / 2 : LENGTH(types))];
}

static uint32_t most_cells(const stress_round *round) {
  const stress_case *tested = round->tested;
  if (tested->shared) return (uint32_t)(SHARED_BYTES / sum_bytes(round->type));
  if (!round->bulk || tested->subject.cell_bytes > sizeof(pkm_sum_f64)) return MOST_SMALL_CELLS;
  if (tested->api != BY_LIBRARY) return MOST_HEADER_CELLS;
  if (tested->subject.device == PKM_CPU) return MOST_CPU_CELLS;
  return round->type == PKM_F64 ? MOST_F64_CELLS : MOST_GPU_CELLS;
}

static uint32_t draw_cells(uint64_t *state, const stress_round *round) {
  uint64_t most = at_most(at_least(round->rows / 3, 1), most_cells(round));
  if (round->distribution == FEW_ROWS_PER_CELL) return (uint32_t)most;
  if (most > BLOCK_TABLE_CELLS && !one_in(state, 4)) return draw_scale(state, BLOCK_TABLE_CELLS, most);
  if (round->values == CARRYING_VALUES) most = at_most(most, at_least(round->rows / ROWS_TO_CARRY, 1));
  return draw_scale(state, 1, most);
}

/* An exchange reuses its buffers only after millions of rows. Copies of a row cost the oracle nothing, but a selection
 * would number them apart. */
static void size_bulk(uint64_t *state, stress_round *round) {
  const stress_case *tested = round->tested;
  round->rows = round->size->bulk_rows[tested->subject.device];
  round->rows -= draw_below(state, round->rows / 64);
  round->least_batch = BULK_BATCH;
  if (tested->api != BY_LIBRARY || tested->subject.device == PKM_CPU) return;
  round->least_batch = EXCHANGED_BATCH;
  uint32_t most = round->size->most_copies;
  if (round->permutes) round->copies = 1 + draw_below(state, most);
  if (!round->permutes) round->rows *= 1 + draw_below(state, most / 4 + 1);
}

static void size_small(uint64_t *state, stress_round *round) {
  uint32_t most = round->size->total_work;
  round->rows = one_in(state, 4) ? draw_scale(state, 2, most) : most - draw_below(state, most / 2);
  if (round->distribution == FEW_ROWS_PER_CELL) round->rows = (uint32_t)at_most(round->rows, 4ULL * most_cells(round));
}

void stress_draw_sum_round(stress_round *round) {
  uint64_t state = round->seed;
  const stress_case *tested = round->tested;
  draw_distributions(&state, round);
  round->type = draw_type(&state, tested);
  round->n = (uint32_t)(tested->api == BY_ADD ? sum_bytes(round->type) / 8 : at_least(tested->request.count, 1));
  round->copies = round->least_batch = 1;
  round->permutes = !has_selection(&tested->request);
  if (round->bulk) size_bulk(&state, round);
  if (!round->bulk) size_small(&state, round);
  if (tested->request.is_one_shot) round->least_batch = UINT32_MAX;
  round->cells = draw_cells(&state, round);
}
