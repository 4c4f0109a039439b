/* Draws the parameters of a stress test from its seed: each input's shape, and each trial's launch and batches. */
#include "lib/stress/round.h"

#include "lib/stress/random.h"
#include "lib/stress/types.h"

enum {
  SMALL_N = 8,                /* the largest n that a bulk round can afford under any strategy */
  BULK_SLOTS = 1 << 20,       /* so that clearing and comparing the table cost less than the trial */
  BEYOND_L2_BYTES = 80 << 20, /* well beyond an H100's 50 MB of L2 */
};

const stress_pattern stress_patterns[PATTERN_COUNT] = {
    {"one-cell", .distribution = ONE_CELL, .copies = 1},
    {"warp", .distribution = CELL_PER_WARP, .copies = 1},
    {"zipf", .distribution = ZIPF_CELLS, .copies = 1},
    {"ties", .values = EQUAL_VALUES, .copies = 1},
    {"improving", .values = IMPROVING_VALUES, .copies = 1},
    {"duplicates", .values = FEW_VALUES, .copies = 2},
    {"specials", .values = SPECIAL_VALUES, .copies = 1},
    /* A race shows only if it touches a cell's winners. With few rows to a cell, most rows are close to winning. */
    {"duels", FEW_ROWS_PER_CELL, FEW_VALUES, .copies = 1},
};

const stress_size stress_sizes[SIZE_COUNT] = {
    {"small", .work_per_cell = 1 << 11, .total_work = 1 << 14, .most_blocks = 16, .trials = 2, .bulk_every = 8,
     .bulk_rows = {1 << 18, 5 << 20}, .bulk_n = {SMALL_N, PKM_MAX_N}},
    {"medium", .work_per_cell = 1 << 14, .total_work = 1 << 18, .most_blocks = 1 << 14, .trials = 4, .bulk_every = 128,
     .bulk_rows = {1 << 20, 6 << 20}, .bulk_n = {PKM_MAX_N, PKM_MAX_N}, .bulk_seconds = 0.05, .bulk_for_header = 1},
    {"large", .work_per_cell = 1 << 14, .total_work = 1 << 18, .most_blocks = 1 << 14, .trials = 4, .bulk_every = 1,
     .bulk_rows = {1 << 22, 3 << 23}, .bulk_n = {PKM_MAX_N, PKM_MAX_N}, .bulk_seconds = 1, .bulk_for_header = 1},
};

int stress_takes_bulk(const stress_size *size, const stress_case *tested) {
  if (tested->api != BY_LIBRARY) return size->bulk_for_header && tested->most_n <= SMALL_N;
  int whole_gpu_on_locks = tested->subject.device == PKM_CUDA && tested->strategy == PKM_STRATEGY_LOCK;
  return tested->most_n <= (whole_gpu_on_locks ? SMALL_N : size->bulk_n[tested->subject.device]);
}

static pkm_type draw_type(uint64_t *state, const stress_round *round) {
  static const pkm_type types[2][3] = {{PKM_F32, PKM_I32, PKM_U32}, {PKM_F64, PKM_I64, PKM_U64}};
  const pkm_stress_subject *subject = &round->tested->subject;
  if (subject->type != PKM_NO_TYPE) return subject->type;
  int wants_float = (subject->op & PKM_PROPAGATE_NAN) || (round->values == SPECIAL_VALUES && !one_in(state, 4));
  int is_long = subject->wide && !one_in(state, 4);
  return types[is_long][wants_float ? 0 : draw_below(state, 3)];
}

static uint32_t most_cells(const stress_round *round) {
  size_t own_bytes = round->tested->subject.cell_bytes;
  if (own_bytes) return (uint32_t)at_most(BULK_SLOTS / round->n, BEYOND_L2_BYTES / own_bytes);
  if (!round->tested->shared) return BULK_SLOTS / round->n;
  return (uint32_t)(SHARED_BYTES / ((size_t)round->n * word_bytes(round) + sizeof(pkm_lock)));
}

/* Sizes a small round by its work limits: a row may move n words, and the moves in one cell cannot overlap. */
static void size_small(uint64_t *state, stress_round *round) {
  uint32_t row_work = round->n + 7;
  uint32_t cell_rows = round->n + round->n / 4 + round->size->work_per_cell / row_work;
  cell_rows = one_in(state, 2) ? cell_rows - draw_below(state, cell_rows / 8) : draw_scale(state, 2, cell_rows);
  if (round->distribution == FEW_ROWS_PER_CELL) cell_rows = round->n + 2 + draw_below(state, 4);
  uint64_t affordable = at_least(round->size->total_work / row_work / cell_rows, 1);
  uint64_t most = at_most(affordable, most_cells(round));
  round->cells = draw_scale(state, round->distribution == FEW_ROWS_PER_CELL ? at_least(most / 16, 1) : 1, most);
  uint32_t cells_hit = round->distribution == ONE_CELL ? 1 : round->cells;
  round->rows = cell_rows * (uint32_t)(round->distribution == ZIPF_CELLS ? at_most(cells_hit, 4) : cells_hit);
}

/* The library chooses its kernels by the sizes of the batch, the table and a cell. So its tables range from one cell to
 * more than a GPU's cache holds. */
static void size_library_bulk(uint64_t *state, stress_round *round) {
  int on_gpu = round->tested->subject.device == PKM_CUDA;
  uint32_t most = (uint32_t)at_most(round->rows / 16, most_cells(round));
  uint32_t beyond_l2 = BEYOND_L2_BYTES / (round->n * word_bytes(round));
  switch (draw_below(state, on_gpu ? 4 : 3)) {
    case 0: round->cells = 1 + draw_below(state, round->rows / 16 / round->n); break; /* many, and all well filled */
    case 3: round->cells = beyond_l2 - draw_below(state, beyond_l2 / 3 * 2ULL); break;
    default: round->cells = draw_scale(state, 1, most);
  }
}

/* Sizes a bulk round. When words arrive in falling order, a CAS loop's work grows with the square of the threads on a
 * cell. So such inputs get many cells, except in the library, which reorders its reads. */
static void size_bulk(uint64_t *state, stress_round *round) {
  const stress_case *tested = round->tested;
  round->rows = round->size->bulk_rows[tested->subject.device];
  round->rows -= draw_below(state, round->rows / 64);
  if (tested->api == BY_LIBRARY) {
    size_library_bulk(state, round);
  } else if (round->distribution == FEW_ROWS_PER_CELL) {
    round->cells = (uint32_t)at_most(round->rows / (round->n + 3), most_cells(round));
  } else if ((tested->subject.op & PKM_FIRST) || round->values != RANDOM_VALUES) {
    round->cells = (uint32_t)at_most(round->rows / 512, most_cells(round));
    round->bulk = round->distribution == ANY_CELL || round->distribution == CELL_PER_WARP;
  } else {
    round->cells = draw_scale(state, 1, at_most(round->rows / 16, most_cells(round)));
  }
}

/* Rows start at 0, cross the middle of 32 bits or their end, or finish on the last number that a word can hold. */
static uint64_t draw_first_row(uint64_t *state, const stress_round *round) {
  const pkm_stress_subject *subject = &round->tested->subject;
  if (subject->read || one_in(state, 2)) return 0;
  if (one_in(state, 2)) return (subject->wide ? 1ULL << 32 : 1ULL << 31) - round->rows / 2;
  return (subject->wide ? (uint64_t)INT64_MAX : UINT32_MAX) - round->rows;
}

void stress_draw_round(stress_round *round) {
  uint64_t state = round->seed;
  const stress_case *tested = round->tested;
  round->distribution = round->pattern->distribution;
  round->values = round->pattern->values;
  if (round->distribution == ANY_CELL) {
    int stays_spread = round->bulk && tested->api != BY_LIBRARY;
    if (!stays_spread) round->distribution = (stress_distribution)draw_below(&state, ZIPF_CELLS + 1);
  } else if (round->values == RANDOM_VALUES && (!round->bulk || tested->api == BY_LIBRARY)) {
    round->values = (stress_values)draw_below(&state, FEW_VALUES + 1);
  }
  round->type = draw_type(&state, round);
  round->n = one_in(&state, 4) ? tested->most_n : draw_scale(&state, tested->subject.n, tested->most_n);
  if (round->bulk) size_bulk(&state, round);
  if (!round->bulk) size_small(&state, round);
  round->first_row = draw_first_row(&state, round);
  round->copies = round->pattern->copies;
  round->permutes = tested->api != BY_LIBRARY;
  round->least_batch = round->bulk ? BULK_BATCH : 1;
}

static void draw_launch(uint64_t *state, const stress_round *round, stress_trial *trial) {
  if (round->tested->subject.device == PKM_CPU) {
    trial->blocks = 1;
    trial->threads = draw_scale(state, 2, 16);
    return;
  }
  /* Many blocks end in a partial warp. A bulk grid is from half to 100 times what an H100 holds at once. */
  trial->threads = one_in(state, 8) ? 1024 : draw_scale(state, round->bulk ? 128 : 1, 1023);
  if (one_in(state, 2)) trial->threads = (trial->threads + 31) / 32 * 32;
  if (round->bulk) {
    trial->blocks = draw_scale(state, (1 << 17) / trial->threads, round->tested->shared ? 1 << 10 : 1 << 15);
  } else {
    trial->blocks = draw_scale(state, 2, round->size->most_blocks);
  }
}

/* Cuts [0, count) into batches, and inserts each at a random position in the trial's list. */
static void add_batches(uint64_t *state, const stress_round *round, uint32_t count, stress_trial *trial) {
  uint64_t most = at_most(MOST_BATCHES / 2, at_least(count / round->least_batch, 1));
  uint32_t parts = one_in(state, 2) ? 1 : 1 + draw_below(state, most);
  uint32_t share = count / parts;
  uint32_t slack = round->bulk ? share / 8 : share;
  for (uint32_t part = 1, begin = 0; part <= parts; part++) {
    uint32_t end = part == parts ? count : part * share - draw_below(state, slack);
    uint32_t position = draw_below(state, trial->batch_count + 1);
    trial->batches[trial->batch_count++] = trial->batches[position];
    trial->batches[position].begin = begin;
    trial->batches[position].end = end;
    begin = end;
  }
}

stress_trial stress_draw_trial(const stress_round *round, uint32_t rows, uint64_t number) {
  static const uint32_t spins[] = {0, 1, 64};
  uint64_t state = mix(round->seed, number);
  stress_trial trial = {.number = number};
  /* Reordering a bulk input costs as much as reducing it, so several trials share each order. */
  trial.order_seed = mix(~round->seed, round->bulk ? number / 16 : number);
  trial.max_spins = spins[(round->number + number) % LENGTH(spins)];
  draw_launch(&state, round, &trial);
  if (one_in(&state, round->bulk ? 8 : 2)) trial.delay_seed = (uint32_t)draw(&state) | 1;
  trial.background_load = one_in(&state, 8);
  trial.as_points = one_in(&state, 4);
  trial.fits_digits = round->tested->request.count && !round->tested->request.is_one_shot && one_in(&state, 2);

  /* Where the library numbers the rows, it gets duplicates by being given the whole input again. */
  uint32_t passes = round->permutes ? 1 : round->copies;
  for (uint32_t pass = 0; pass < passes; pass++) add_batches(&state, round, rows * round->copies / passes, &trial);
  return trial;
}
