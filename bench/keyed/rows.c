/* What the keyed and sums suites share on the host: their inputs by name, and the call that reduces a job's rows. */
#include "bench/keyed/rows.h"

#include <stdio.h>

const char *const INPUT_NAMES[] = {
    [UNIFORM] = "uniform",     [BLOBS] = "blobs",           [SORTED] = "sorted",
    [IMPROVING] = "improving", [EIGHT_VALUES] = "8-values", [NARROW_BAND] = "narrow-band",
    [SPARSE_1] = "sparse-1",   [SPARSE_70] = "sparse-70",   [FIRST] = "first",
    [LAST] = "last",           [CITIES] = "cities",         [GAUSSIAN] = "gaussian",
    [SLOPE] = "slope",         [TERRAIN] = "terrain",       [TERRAIN_SCAN] = "terrain-scan",
    [POWER_LAW] = "power-law", [LOG_NORMAL] = "log-normal", [ALL_EXPONENTS] = "all-exponents"};

/* A file from real_data.py. */
typedef struct {
  uint32_t rows, columns;
  float numbers[1 << 21];
} matrix;

static matrix cities, terrain;

static void read_matrix(const char *path, matrix *out) {
  FILE *file = fopen(path, "rb");
  if (!file) err(2, "%s", path);
  size_t bytes = fread(out, 1, sizeof *out, file);
  size_t expected = offsetof(matrix, numbers) + sizeof(float) * out->rows * out->columns;
  if (fclose(file) || bytes != expected || out->rows < 2 || out->columns < 2) {
    errx(2, "%s was not written by bench/keyed/real_data.py", path);
  }
}

unsigned available_inputs(void) {
  data_paths paths = given_data();
  if (paths.cities) read_matrix(paths.cities, &cities);
  if (paths.terrain) read_matrix(paths.terrain, &terrain);
  if (paths.cities && cities.columns * sizeof(float) != sizeof(city)) errx(2, "%s holds no cities", paths.cities);
  return EVERY_INPUT & ~(paths.cities ? 0 : IN(CITIES)) & ~(paths.terrain ? 0 : IN(TERRAIN) | IN(TERRAIN_SCAN));
}

static const void *on_gpu(const matrix *from) {
  void *copy;
  MUST(cudaMalloc(&copy, sizeof from->numbers));
  MUST(cudaMemcpy(copy, from->numbers, sizeof from->numbers, cudaMemcpyHostToDevice));
  return copy;
}

void make_keyed_input(const bench_job *job) {
  static real_data data;
  if (!data.cities) data = (real_data){on_gpu(&cities), on_gpu(&terrain), cities.rows, terrain.rows, terrain.columns};
  make_rows(*job, data);
}

pkm_canvas canvas_of(const bench_job *job) {
  return (pkm_canvas){sizeof(pkm_canvas), {0, 1, job->width, PKM_LINEAR}, {0, 1, job->height, PKM_LINEAR}, 0};
}

pkm_column index_of(const bench_job *job) {
  return job->source == BY_LONG_INDEX ? (pkm_column){job->long_index, PKM_I64} : (pkm_column){job->index, PKM_U32};
}

int aggregate(const bench_job *job, pkm_strategy strategy, const pkm_reduction *reductions, size_t count) {
  const library *packmin = job->library;
  if (!packmin->pkm_aggregate) return 0;
  pkm_canvas canvas = canvas_of(job);
  pkm_source source = {.size = sizeof source, .rows = job->rows};
  if (job->source == BY_PIXEL) {
    source.kind = PKM_BY_PIXEL;
    source.canvas = &canvas;
    source.x = (pkm_column){job->x, PKM_F32};
    source.y = (pkm_column){job->y, PKM_F32};
  } else if (job->source == BY_OFFSETS) {
    source.kind = PKM_BY_OFFSETS;
    source.cells = cells_of(job);
    source.offsets = (pkm_column){job->offsets, PKM_I64};
  } else {
    source.cells = cells_of(job);
    source.index = index_of(job);
  }

  pkm_error error;
  pkm_context context = {.size = sizeof context, .device = PKM_CUDA, .strategy = strategy, .report = job->report};
  size_t bytes;
  pkm_status status = packmin->pkm_aggregate_workspace_bytes(&context, &source, reductions, count, &bytes, &error);
  if (status != PKM_OK) return outcome_of(status, &error);
  /* It gets what it asked for and no more, or refuses too little. */
  context.workspace = job->scratch;
  context.workspace_bytes = bytes < job->scratch_bytes ? bytes : job->scratch_bytes;
  return outcome_of(packmin->pkm_aggregate(&context, &source, reductions, count, &error), &error);
}
