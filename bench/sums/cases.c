/* The sums suite: counts, sums, means and variances, for each job, input and size, and who competes on them. */
#include "bench/keyed/rows.h"
#include "bench/sums/sums.h"

/* The other keyed inputs differ from these only in which row wins. */
#define OF_CELLS (FEW | IN(GAUSSIAN) | IN(CITIES) | IN(POWER_LAW))
#define OF_VALUES (IN(UNIFORM) | IN(NARROW_BAND) | IN(LOG_NORMAL) | IN(ALL_EXPONENTS))
#define SUMMED (OF_CELLS | OF_VALUES | IN(SLOPE) | IN(TERRAIN) | IN(TERRAIN_SCAN))

#define MIXED (FEW | IN(LOG_NORMAL) | IN(TERRAIN))
#define OF_POINTS (IN(UNIFORM) | IN(GAUSSIAN) | IN(CITIES))
#define OF_GRAPHS (IN(UNIFORM) | IN(POWER_LAW))

/* A case is usual if both its job and its size list its input. */
typedef struct {
  const char *name;
  int op;
  uint32_t value_bytes, width, height;
  cell_source source;
  unsigned inputs;
} sum_job;

static const sum_job JOBS[] = {
    {"f32-sum-1", PKM_SUM, 4, 1, 1, BY_INDEX, OF_VALUES},
    {"f32-mean-1", PKM_MEAN, 4, 1, 1, BY_INDEX, IN(UNIFORM) | IN(LOG_NORMAL)},
    {"f32-sum-1K", PKM_SUM, 4, 32, 32, BY_INDEX, FEW | IN(ALL_EXPONENTS)},
    {"f32-mean-1K", PKM_MEAN, 4, 32, 32, BY_INDEX, IN(UNIFORM) | IN(BLOBS)},
    {"f32-sum-16K", PKM_SUM, 4, 128, 128, BY_INDEX, MIXED | IN(POWER_LAW) | IN(ALL_EXPONENTS)},
    {"f32-mean-16K", PKM_MEAN, 4, 128, 128, BY_INDEX, FEW},
    {"f32-sum-1M", PKM_SUM, 4, 1024, 1024, BY_INDEX, SUMMED},
    {"f32-sum-i64-1e6", PKM_SUM, 4, 1000, 1000, BY_LONG_INDEX, IN(UNIFORM)},
    {"f32-mean-1M", PKM_MEAN, 4, 1024, 1024, BY_INDEX, MIXED},
    {"f64-sum-1M", PKM_SUM, 8, 1024, 1024, BY_INDEX, MIXED},
    {"f32-var-1M", PKM_VAR, 4, 1024, 1024, BY_INDEX, MIXED},
    {"count-1M", PKM_COUNT, 0, 1024, 1024, BY_INDEX, FEW | IN(POWER_LAW)},
    {"any-1M", PKM_ANY, 0, 1024, 1024, BY_INDEX, FEW},
    {"count-points-1M", PKM_COUNT, 0, 1024, 1024, BY_PIXEL, OF_POINTS},
    {"any-points-1M", PKM_ANY, 0, 1024, 1024, BY_PIXEL, OF_POINTS},
    {"f32-sum-points-1M", PKM_SUM, 4, 1024, 1024, BY_PIXEL, OF_POINTS},
    {"f32-mean-points-1M", PKM_MEAN, 4, 1024, 1024, BY_PIXEL, OF_POINTS},
    {"f32-summary-points-1M", SUMMARY, 4, 1024, 1024, BY_PIXEL, OF_POINTS},
    {"f32-sum-8M", PKM_SUM, 4, 4096, 2048, BY_INDEX, FEW},
    {"f32-sum-64M", PKM_SUM, 4, 8192, 8192, BY_INDEX, FEW},
    {"f32-sum-offsets-1K", PKM_SUM, 4, 32, 32, BY_OFFSETS, IN(UNIFORM)},
    {"f32-sum-offsets-1M", PKM_SUM, 4, 1024, 1024, BY_OFFSETS, OF_GRAPHS},
};

static const struct {
  uint64_t rows;
  unsigned inputs;
} SIZES[] = {{10000, FEW}, {100000, FEW}, {1000000, SUMMED}, {10000000, SUMMED}, {100000000, 0}, {FULL_SIZE, SUMMED}};

/* Rows of features, each at one size. */
static const struct {
  sum_job job;
  uint32_t features;
  uint64_t rows;
} FEATURE_JOBS[] = {
    {{"f32-sum-64-features-1e6", PKM_SUM, 4, 1000, 1000, BY_LONG_INDEX, OF_GRAPHS}, 64, 10000000},
    {{"f32-sum-256-features-32", PKM_SUM, 4, 8, 4, BY_LONG_INDEX, IN(UNIFORM) | IN(SORTED)}, 256, 1000000},
    {{"f32-sum-3-features-1e6", PKM_SUM, 4, 1000, 1000, BY_LONG_INDEX, OF_GRAPHS}, 3, 10000000},
};

extern const suite SUMS;

static size_t out_bytes_per_slot(const sum_job *of) {
  switch (of->op) {
    case PKM_COUNT: return sizeof(int64_t);
    case PKM_ANY: return 1;
    case SUMMARY: return sizeof(int64_t) + 3 * sizeof(float);
    default: return of->value_bytes;
  }
}

static void add_inputs(const sum_job *of, uint64_t rows, uint32_t features, unsigned inputs, unsigned usual) {
  bench_job job = {.rows = rows,
                   .columns = features,
                   .slots = (uint64_t)of->width * of->height * features,
                   .width = of->width,
                   .height = of->height,
                   .n = features,
                   .value_bytes = of->value_bytes,
                   .op = of->op,
                   .is_sum = 1,
                   .source = of->source};
  job.out_bytes = job.slots * out_bytes_per_slot(of);
  job.expected_bytes = job.slots * (job.op == SUMMARY ? SUMMARY_PARTS : 1) * sizeof(expectation);
  /* Room for the sort's copies of the rows, and for any contender's table or the reference's. The last term takes the
   * larger cells of f64 sums and variances. */
  job.scratch_bytes = rows * 36 + job.slots * 160 + (2ULL << 30);
  inputs &= job.value_bytes ? SUMMED : OF_CELLS;
  for (job.input = 0; job.input < INPUT_COUNT; job.input++) {
    int is_usual = (usual & of->inputs & IN(job.input)) != 0;
    if (inputs & IN(job.input)) add_case(&SUMS, job, of->name, INPUT_NAMES[job.input], is_usual);
  }
}

static void add_cases(void) {
  unsigned inputs = available_inputs();
  for (size_t size = 0; size < COUNT_OF(SIZES); size++) {
    for (size_t j = 0; j < COUNT_OF(JOBS); j++) add_inputs(&JOBS[j], SIZES[size].rows, 1, inputs, SIZES[size].inputs);
  }
  for (size_t j = 0; j < COUNT_OF(FEATURE_JOBS); j++) {
    add_inputs(&FEATURE_JOBS[j].job, FEATURE_JOBS[j].rows, FEATURE_JOBS[j].features, inputs, SUMMED);
  }
}

static void make_input(const bench_job *job) {
  make_keyed_input(job);
  if (job->source == BY_OFFSETS) make_offsets(*job);
  work_out_sums(*job);
}

/* Makes the job's outputs from `first` on, `count` of them, in one request. */
static int request_outputs(const bench_job *job, unsigned first, unsigned count) {
  static const int SUMMARY_OPS[SUMMARY_PARTS] = {PKM_COUNT, PKM_MEAN, PKM_MIN, PKM_MAX};
  pkm_result results[SUMMARY_PARTS];
  pkm_reduction reductions[SUMMARY_PARTS];
  for (unsigned i = 0; i < count; i++) {
    int op = job->op == SUMMARY ? SUMMARY_OPS[first + i] : job->op;
    results[i] = (pkm_result){.size = sizeof *results, .values = summary_part(job, first + i)};
    reductions[i] = (pkm_reduction){.size = sizeof *reductions, .features = job->n, .op = op, .result = &results[i]};
    if (op != PKM_COUNT) reductions[i].values = (pkm_column){job->values, type_of(job)};
  }
  return aggregate(job, PKM_STRATEGY_AUTO, reductions, count);
}

static int with_packmin(const bench_job *job) {
  return request_outputs(job, 0, job->op == SUMMARY ? SUMMARY_PARTS : 1);
}

static int with_four_calls(const bench_job *job) {
  int outcome = job->op == SUMMARY;
  for (unsigned part = 0; part < SUMMARY_PARTS && outcome == 1; part++) outcome = request_outputs(job, part, 1);
  return outcome;
}

static const contender CONTENDERS[] = {
    {.name = "packmin", .run = with_packmin, .is_packmin = 1},
    {.name = "packmin-4-calls", .run = with_four_calls, .is_packmin = 1},
    {.name = "one-liner", .run = with_header_sum},
    {.name = "atomic", .run = with_atomics, .may_vary = 1},
    {.name = "atomic-warp", .run = with_warp_atomics, .may_vary = 1},
    {.name = "atomic-block", .run = with_block_tables, .may_vary = 1},
    {.name = "cub-sort", .run = with_sort_and_reduce, .may_vary = 1},
    {.name = "cub-segmented", .run = with_segmented_sum, .may_vary = 1},
    {0},
};

const suite SUMS = {"sums",     add_cases,
                    make_input, sums_are_right,
                    CONTENDERS, {.first_prefix = 1 << 18, .most_repeats = 9, .budget_ms = 8, .slow_ms = 8}};
