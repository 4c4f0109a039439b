/* The dense suite: row-wise reductions and scans of an f32 matrix, for each job, input and shape, and who competes. */
#include <math.h>

#include "bench/dense/dense.h"
#include "bench/harness/harness.h"

static const struct {
  const char *name;
  int is_scan, is_sum;
  uint32_t n;
} JOBS[] = {{"argmin", 0, 0, 1}, {"top-8", 0, 0, 8}, {"running-argmin", 1, 0, 1}, {"running-sum", 1, 1, 1}};

static const char *const INPUTS[] = {[RANDOM_VALUES] = "random", [FALLING_VALUES] = "falling", [TIED_VALUES] = "tied"};

/* Among the odd widths, 2531, 2081, 161 and 67 are just past the edge of a tile, where strips are shortest. */
static const uint64_t WIDTHS[] = {FULL_SIZE, 1 << 24, 1 << 22, 1000003, 1 << 18, 1 << 17, 100003, 1 << 16, 50257, 16384,
                                  4096,      2531,    2081,    1024,    256,     161,     128,    67,      33,    32};

extern const suite DENSE;

static void add_cases(void) {
  bench_job job = {.value_bytes = 4, .op = PKM_MIN, .source = BY_MATRIX_ROW, .scratch_bytes = 1 << 28};
  for (job.input = 0; job.input < (int)COUNT_OF(INPUTS); job.input++) {
    for (size_t j = 0; j < COUNT_OF(JOBS); j++) {
      job.is_sum = JOBS[j].is_sum;
      job.is_scan = JOBS[j].is_scan;
      job.n = JOBS[j].n;
      if (job.is_sum && job.input != RANDOM_VALUES) continue;
      for (size_t w = 0; w < COUNT_OF(WIDTHS); w++) {
        job.columns = WIDTHS[w];
        job.rows = FULL_SIZE / job.columns;
        job.slots = job.rows * (job.is_scan ? job.columns : job.n);
        job.out_bytes = job.slots * job.value_bytes;
        add_case(&DENSE, job, JOBS[j].name, INPUTS[job.input], 1);
      }
    }
  }
}

static int with_packmin(const bench_job *job) {
  pkm_context context = {
      .size = sizeof context, .device = PKM_CUDA, .workspace = job->scratch, .workspace_bytes = job->scratch_bytes};
  pkm_matrix matrix = {sizeof matrix, job->values, type_of(job), job->rows, job->columns, 0};
  pkm_reduce_options reduce = {.size = sizeof reduce, .op = job->op, .n = job->n};
  pkm_scan_options scan = {.size = sizeof scan, .op = job->is_sum ? PKM_SUM : job->op};
  pkm_error error;
  pkm_status status =
      job->is_scan
          ? job->library->pkm_dense_scan(&context, &matrix, &scan, job->out_values, job->out_positions, &error)
          : job->library->pkm_dense_reduce(&context, &matrix, &reduce, job->out_values, job->out_positions, &error);
  return outcome_of(status, &error);
}

static const contender CONTENDERS[] = {
    {.name = "packmin", .run = with_packmin, .is_packmin = 1},
    {.name = "cub-segmented", .run = with_cub_segmented},
    {.name = "cub-each-row", .run = with_cub_for_each_row},
    {0},
};

const suite DENSE = {"dense",     add_cases,
                     make_matrix, outputs_are_right,
                     CONTENDERS,  {.cold_cache = 1, .most_repeats = 5, .budget_ms = INFINITY, .slow_ms = 10}};
