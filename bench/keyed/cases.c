/* The keyed suite: scatter and points, for each job, input and size, and who competes on them. */
#include <stdio.h>

#include "bench/harness/harness.h"
#include "bench/keyed/keyed.h"

#define EVERY_INPUT (~0U)

static const struct {
  const char *name;
  uint32_t width, height, n;
  pkm_type type;
  cell_source source;
  unsigned inputs; /* a bit for each keyed_input */
} JOBS[] = {
    {"f32-argmin-1", 1, 1, 1, PKM_F32, BY_INDEX, 1 << UNIFORM | 1 << IMPROVING},
    {"f32-argmin-16K", 128, 128, 1, PKM_F32, BY_INDEX, EVERY_INPUT},
    {"f32-argmin-128K", 512, 256, 1, PKM_F32, BY_INDEX, 1 << UNIFORM | 1 << BLOBS | 1 << SORTED},
    {"f32-argmin-1M", 1024, 1024, 1, PKM_F32, BY_INDEX, EVERY_INPUT},
    {"f32-points-1M", 1024, 1024, 1, PKM_F32, BY_PIXEL, EVERY_INPUT},
    {"f64-argmin-1M", 1024, 1024, 1, PKM_F64, BY_INDEX, EVERY_INPUT},
    {"f32-top4-1M", 1024, 1024, 4, PKM_F32, BY_INDEX, EVERY_INPUT},
    {"f32-points-top4-1M", 1024, 1024, 4, PKM_F32, BY_PIXEL, 1 << UNIFORM | 1 << GAUSSIAN},
    {"f64-top4-1M", 1024, 1024, 4, PKM_F64, BY_INDEX, EVERY_INPUT},
    {"f32-top16-1M", 1024, 1024, 16, PKM_F32, BY_INDEX, EVERY_INPUT},
    {"f32-argmin-8M", 4096, 2048, 1, PKM_F32, BY_INDEX, EVERY_INPUT},
    {"f32-argmin-64M", 8192, 8192, 1, PKM_F32, BY_INDEX, EVERY_INPUT},
};

static const struct {
  const char *name;
  int op;
} INPUTS[] = {[UNIFORM] = {"uniform", PKM_MIN},       [BLOBS] = {"blobs", PKM_MIN},
              [SORTED] = {"sorted", PKM_MIN},         [IMPROVING] = {"improving", PKM_MIN},
              [EIGHT_VALUES] = {"8-values", PKM_MIN}, [NARROW_BAND] = {"narrow-band", PKM_MIN},
              [SPARSE_1] = {"sparse-1", PKM_MIN},     [SPARSE_70] = {"sparse-70", PKM_MIN},
              [FIRST] = {"first", PKM_FIRST},         [LAST] = {"last", PKM_LAST},
              [CITIES] = {"cities", PKM_MAX},         [GAUSSIAN] = {"gaussian", PKM_MIN}};

static const struct {
  uint64_t rows;
  unsigned inputs;
} SIZES[] = {{10000, 1 << UNIFORM},    {1000000, EVERY_INPUT},   {10000000, EVERY_INPUT},
             {100000000, EVERY_INPUT}, {FULL_SIZE, EVERY_INPUT}, {10 * FULL_SIZE, 1 << UNIFORM}};

extern const suite KEYED;

static city_list cities;

static void load_cities(const char *path) {
  static city on_host[1 << 20];
  FILE *file = fopen(path, "rb");
  if (!file) err(2, "%s", path);
  cities.count = (uint32_t)fread(on_host, sizeof(city), COUNT_OF(on_host), file);
  if (fclose(file) || !cities.count) errx(2, "%s holds no cities", path);
  MUST(cudaMalloc((void **)&cities.items, sizeof on_host));
  MUST(cudaMemcpy(cities.items, on_host, sizeof on_host, cudaMemcpyHostToDevice));
}

static void add_cases(const char *cities_path) {
  if (cities_path) load_cities(cities_path);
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
      /* Room for any contender's table, the sort's copies of the rows, and Packmin's workspace. */
      job.scratch_bytes = job.slots * 40 + (job.rows <= FULL_SIZE ? job.rows * 25 : 0) + (2ULL << 30);
      unsigned inputs = SIZES[size].inputs & JOBS[j].inputs & ~(cities_path ? 0 : 1U << CITIES);
      for (job.input = 0; job.input < (int)COUNT_OF(INPUTS); job.input++) {
        job.op = INPUTS[job.input].op;
        if (inputs >> job.input & 1) add_case(&KEYED, job, JOBS[j].name, INPUTS[job.input].name);
      }
    }
  }
}

static void make_input(const bench_job *job) { make_rows(*job, cities); }

/* Packmin's whole public calls: clear, reduce and decode. */
static int reduce(const bench_job *job, pkm_strategy strategy) {
  const library *packmin = job->library;
  pkm_error error;
  pkm_table table = {.size = sizeof table, .cells = cells_of(job), .type = type_of(job), .op = job->op, .n = job->n};
  pkm_context context = {.size = sizeof context, .device = PKM_CUDA, .strategy = strategy};
  size_t bytes;
  must_succeed(packmin->pkm_table_bytes(&table, &bytes, &error), &error);
  must_succeed(packmin->pkm_workspace_bytes(&context, &table, job->rows, &context.workspace_bytes, &error), &error);
  bytes = (bytes + 255) / 256 * 256;
  MUST(256 + bytes + context.workspace_bytes <= job->scratch_bytes ? cudaSuccess : cudaErrorMemoryAllocation);
  /* No row is out of range, so nothing touches the report. */
  context.report = (pkm_report *)job->scratch;
  table.words = job->scratch + 256;
  context.workspace = job->scratch + 256 + bytes;

  pkm_batch batch = {.size = sizeof batch, .rows = job->rows, .values = job->values};
  pkm_canvas canvas = {sizeof canvas, {0, 1, job->width, PKM_LINEAR}, {0, 1, job->height, PKM_LINEAR}, 0};
  pkm_column x = {job->x, PKM_F32};
  pkm_column y = {job->y, PKM_F32};
  must_succeed(packmin->pkm_clear(&context, &table, &error), &error);
  must_succeed(job->source == BY_PIXEL
                   ? packmin->pkm_points(&context, &table, &batch, &canvas, x, y, &error)
                   : packmin->pkm_scatter(&context, &table, &batch, (pkm_column){job->index, PKM_U32}, &error),
               &error);
  must_succeed(packmin->pkm_decode(&context, &table, NULL, job->out_values, job->out_positions, &error), &error);
  return 1;
}

static int with_packmin(const bench_job *job) { return reduce(job, PKM_STRATEGY_AUTO); }

static int with_packmin_lock(const bench_job *job) { return reduce(job, PKM_STRATEGY_LOCK); }

static const contender CONTENDERS[] = {
    {.name = "packmin", .run = with_packmin, .is_packmin = 1},
    {.name = "packmin-lock", .run = with_packmin_lock, .is_packmin = 1},
    {.name = "one-liner", .run = with_one_liner},
    {.name = "look-min", .run = with_look_and_min},
    {.name = "row-cas", .run = with_row_cas},
    {.name = "cub-sort", .run = with_cub_sort},
    {.name = "lock-every-row", .run = with_lock_for_every_row},
    {0},
};

const suite KEYED = {
    add_cases, make_input, CONTENDERS, {.stops_slow_peers = 1, .most_repeats = 9, .budget_ms = 12, .slow_ms = 24}};
