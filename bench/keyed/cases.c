/* The keyed suite: selections by index and by pixel, for each job, input and size, and who competes on them. */
#include "bench/keyed/rows.h"

#define HARD (FEW | IN(SPARSE_70) | IN(CITIES) | IN(SLOPE) | IN(TERRAIN))
#define SELECTED (EVERY_INPUT & ~IN(ALL_EXPONENTS))

/* A case is usual if both its job and its size list its input. */
static const struct {
  const char *name;
  uint32_t width, height, n;
  pkm_type type;
  cell_source source;
  unsigned inputs;
} JOBS[] = {
    {"f32-argmin-1", 1, 1, 1, PKM_F32, BY_INDEX, IN(UNIFORM) | IN(IMPROVING)},
    {"f32-argmin-1e3", 40, 25, 1, PKM_F32, BY_INDEX, IN(UNIFORM)},
    {"f32-argmin-16K", 128, 128, 1, PKM_F32, BY_INDEX, HARD | IN(IMPROVING) | IN(POWER_LAW)},
    {"f32-argmin-128K", 512, 256, 1, PKM_F32, BY_INDEX, IN(UNIFORM) | IN(SORTED)},
    {"f32-argmin-1M", 1024, 1024, 1, PKM_F32, BY_INDEX, SELECTED},
    {"f32-argmin-i64-1e6", 1000, 1000, 1, PKM_F32, BY_LONG_INDEX, IN(UNIFORM) | IN(SLOPE)},
    {"f32-points-1M", 1024, 1024, 1, PKM_F32, BY_PIXEL, IN(UNIFORM) | IN(GAUSSIAN) | IN(CITIES) | IN(TERRAIN)},
    {"f32-points-1920x1080", 1920, 1080, 1, PKM_F32, BY_PIXEL, IN(UNIFORM) | IN(TERRAIN_SCAN)},
    {"f64-argmin-1M", 1024, 1024, 1, PKM_F64, BY_INDEX, HARD},
    {"f32-top4-1M", 1024, 1024, 4, PKM_F32, BY_INDEX, SELECTED},
    {"f32-points-top4-1M", 1024, 1024, 4, PKM_F32, BY_PIXEL, IN(UNIFORM) | IN(GAUSSIAN)},
    {"f64-top4-1M", 1024, 1024, 4, PKM_F64, BY_INDEX, IN(UNIFORM) | IN(SPARSE_70) | IN(SLOPE)},
    {"f32-top16-1M", 1024, 1024, 16, PKM_F32, BY_INDEX, IN(UNIFORM) | IN(BLOBS) | IN(SPARSE_70) | IN(SLOPE)},
    {"f32-argmin-8M", 4096, 2048, 1, PKM_F32, BY_INDEX, HARD},
    {"f32-argmin-64M", 8192, 8192, 1, PKM_F32, BY_INDEX, FEW | IN(SLOPE)},
};

static const struct {
  uint64_t rows;
  unsigned inputs;
} SIZES[] = {{10000, FEW},
             {100000, FEW},
             {1000000, SELECTED},
             {10000000, SELECTED},
             {100000000, IN(UNIFORM)},
             {FULL_SIZE, SELECTED},
             {10 * FULL_SIZE, IN(UNIFORM)}};

extern const suite KEYED;

static int op_for(keyed_input input) {
  return input == FIRST ? PKM_FIRST : input == LAST ? PKM_LAST : input == CITIES ? PKM_MAX : PKM_MIN;
}

static void add_cases(void) {
  unsigned available = available_inputs() & SELECTED;
  for (size_t size = 0; size < COUNT_OF(SIZES); size++) {
    for (size_t j = 0; j < COUNT_OF(JOBS); j++) {
      bench_job job = {.rows = SIZES[size].rows,
                       .columns = 1,
                       .width = JOBS[j].width,
                       .height = JOBS[j].height,
                       .n = JOBS[j].n,
                       .value_bytes = JOBS[j].type == PKM_F64 ? 8 : 4,
                       .source = JOBS[j].source};
      job.slots = (uint64_t)job.width * job.height * job.n;
      job.out_bytes = job.slots * job.value_bytes;
      /* Room for any contender's table, the sort's copies of the rows, and Packmin's workspace. */
      job.scratch_bytes = job.slots * 40 + (job.rows <= FULL_SIZE ? job.rows * 25 : 0) + (2ULL << 30);
      unsigned inputs = job.rows <= FULL_SIZE ? available : SIZES[size].inputs;
      for (job.input = 0; job.input < INPUT_COUNT; job.input++) {
        job.op = op_for((keyed_input)job.input);
        int is_usual = (SIZES[size].inputs & JOBS[j].inputs & IN(job.input)) != 0;
        if (inputs & IN(job.input)) add_case(&KEYED, job, JOBS[j].name, INPUT_NAMES[job.input], is_usual);
      }
    }
  }
}

/* For a build that has no pkm_aggregate: clear, reduce and decode. */
static int select_in_steps(const bench_job *job, pkm_strategy strategy) {
  const library *packmin = job->library;
  pkm_error error;
  pkm_table table = {.size = sizeof table, .cells = cells_of(job), .type = type_of(job), .op = job->op, .n = job->n};
  pkm_context context = {.size = sizeof context, .device = PKM_CUDA, .strategy = strategy, .report = job->report};
  size_t bytes;
  if (packmin->pkm_table_bytes(&table, &bytes, &error) ||
      packmin->pkm_workspace_bytes(&context, &table, job->rows, &context.workspace_bytes, &error)) {
    return outcome_of(PKM_BAD_ARGUMENT, &error);
  }
  bytes = (bytes + 255) / 256 * 256;
  MUST(bytes + context.workspace_bytes <= job->scratch_bytes ? cudaSuccess : cudaErrorMemoryAllocation);
  table.words = job->scratch;
  context.workspace = job->scratch + bytes;

  pkm_batch batch = {.size = sizeof batch, .rows = job->rows, .values = job->values};
  pkm_canvas canvas = canvas_of(job);
  pkm_column x = {job->x, PKM_F32};
  pkm_column y = {job->y, PKM_F32};
  pkm_status status = packmin->pkm_clear(&context, &table, &error);
  if (status == PKM_OK) {
    status = job->source == BY_PIXEL ? packmin->pkm_points(&context, &table, &batch, &canvas, x, y, &error)
                                     : packmin->pkm_scatter(&context, &table, &batch, index_of(job), &error);
  }
  if (status == PKM_OK)
    status = packmin->pkm_decode(&context, &table, NULL, job->out_values, job->out_positions, &error);
  return outcome_of(status, &error);
}

static int select_rows(const bench_job *job, pkm_strategy strategy) {
  if (!job->library->pkm_aggregate) return select_in_steps(job, strategy);
  pkm_result result = {.size = sizeof result, .values = job->out_values, .rows = job->out_positions};
  pkm_reduction reduction = {
      .size = sizeof reduction, .values = {job->values, type_of(job)}, .op = job->op, .n = job->n, .result = &result};
  return aggregate(job, strategy, &reduction, 1);
}

static int with_packmin(const bench_job *job) { return select_rows(job, PKM_STRATEGY_AUTO); }

static int with_packmin_lock(const bench_job *job) { return select_rows(job, PKM_STRATEGY_LOCK); }

static const contender CONTENDERS[] = {
    {.name = "packmin", .run = with_packmin, .is_packmin = 1},
    {.name = "packmin-lock", .run = with_packmin_lock, .is_packmin = 1},
    {.name = "one-liner", .run = with_one_liner},
    {.name = "look-min", .run = with_look_and_min},
    {.name = "look-min-warp", .run = with_look_and_warp_min},
    {.name = "row-cas", .run = with_row_cas},
    {.name = "cub-sort", .run = with_cub_sort},
    {.name = "lock-every-row", .run = with_lock_for_every_row},
    {0},
};

const suite KEYED = {"keyed",          add_cases,
                     make_keyed_input, outputs_are_right,
                     CONTENDERS,       {.first_prefix = 1024, .most_repeats = 9, .budget_ms = 12, .slow_ms = 24}};
