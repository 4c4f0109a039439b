#include "tests/support/every_plan.h"

enum { WIDTH = 97, CATEGORIES = 3, LINE = WIDTH * CATEGORIES, MANY = 6400003, VARIANTS = 4 };

#define LOCKED .strategy = PKM_STRATEGY_LOCK

static const scenario SIZES[] = {
    {.n = 2, .cells = LINE, .rows = 1031, .kernels = PKMI_DIRECT_SELECT},
    {.n = 2, .cells = LINE, .rows = 4096, .is_one_shot = 1, .kernels = PKMI_ONE_BLOCK},
    {.n = 1, .cells = LINE, .rows = 70001, .kernels = PKMI_DIRECT_COUNT},
    {.n = 2, .cells = LINE, .rows = 300007, .kernels = PKMI_BLOCK_TABLES},
    {.n = 1, .cells = LINE * 171ULL, .rows = MANY, .kernels = PKMI_SWEEP | PKMI_CULL_BOUNDS},
    {.n = 2, .cells = LINE * 902ULL, .rows = 7400003, .kernels = PKMI_SAMPLE | PKMI_SWEEP | PKMI_CULL_BOUNDS},
    {.n = 1,
     .cells = LINE * 1804ULL,
     .rows = MANY,
     .kernels = PKMI_SAMPLE | PKMI_CULL_BOUNDS | PKMI_PARTITION | PKMI_REDUCE_BUCKETS},
    {.n = 2,
     .cells = LINE * 902ULL,
     .rows = MANY,
     .kernels = PKMI_SAMPLE | PKMI_CULL_BOUNDS | PKMI_PARTITION | PKMI_OWNER_LISTS},
    {.n = 1, .cells = 11 * 1009ULL, .rows = 200003, .features = 11, .kernels = PKMI_FEATURES},
    {.n = 1, .cells = 33 * 20011ULL, .rows = 70001, .features = 33, .kernels = PKMI_GROUP_ROWS | PKMI_FEATURES},
    {.n = 2, .cells = LINE, .rows = 1031, LOCKED, .kernels = PKMI_DIRECT_SELECT},
    {.n = 2, .cells = LINE * 171ULL, .rows = 4300037, LOCKED, .kernels = PKMI_SWEEP | PKMI_CULL_BOUNDS},
    {.n = 2, .cells = 11 * 1009ULL, .rows = 200003, .features = 11, LOCKED, .kernels = PKMI_FEATURES},
    {.n = 1, .cells = 33 * 20011ULL, .rows = 70001, .features = 33, LOCKED, .kernels = PKMI_GROUP_ROWS | PKMI_FEATURES},
};

const unsigned PLANNED_SCENARIOS = COUNT_OF(SIZES) * VARIANTS;

scenario planned_scenario(unsigned number) {
  static pkm_canvas canvases[COUNT_OF(SIZES)];
  scenario s = SIZES[number / VARIANTS];
  s.wide = number % 2;
  s.type = s.wide ? PKM_F64 : PKM_F32;
  s.op = EVERY_OP[number % 5];
  if (number % VARIANTS < 2 || s.features) return s;
  uint32_t height = (uint32_t)(s.cells / LINE);
  canvases[number / VARIANTS] =
      (pkm_canvas){sizeof(pkm_canvas), {0, WIDTH, WIDTH, PKM_LINEAR}, {0, height, height, PKM_LINEAR}, CATEGORIES};
  s.canvas = &canvases[number / VARIANTS];
  return s;
}

/* Moves the index's cells into points and categories. */
static void make_points(scenario *s) {
  float *x = allocate(ON_CPU, s->rows * sizeof *x);
  double *y = allocate(ON_CPU, s->rows * sizeof *y);
  int32_t *index = (int32_t *)s->index.data;
  for (uint64_t i = 0; i < s->rows; i++) {
    int32_t column = index[i] / CATEGORIES % WIDTH;
    int32_t line = index[i] / LINE;
    x[i] = i % 101 ? (float)column + 0.5F : -1;
    y[i] = line + 0.5;
    index[i] %= CATEGORIES;
  }
  s->x = (pkm_column){x, PKM_F32};
  s->y = (pkm_column){y, PKM_F64};
}

void fill_planned(uint64_t *seed, scenario *s) {
  uint64_t features = s->features ? s->features : 1;
  int crowded = (s->kernels & PKMI_SAMPLE) && (s->kernels & PKMI_SWEEP);
  pretended_l2_bytes = SMALL_L2_BYTES;
  pretended_parts = 3;
  s->first_row = 1000;
  s->values = make_values(seed, s->type, s->rows * features, ANY_BITS);
  s->valid = make_mask(seed, s->rows);
  s->index = make_index(seed, PKM_I32, s->rows, s->cells / features, crowded ? HOT : UNIFORM);
  if (s->canvas) make_points(s);
  add_out_of_range(seed, s->index, s->rows, s->canvas ? CATEGORIES : s->cells / features);
}
