#include "bench/dense/packmin.h"

#include "kernels/dense/launch.h"
#include "lib/src/dense.h"

static int op_of(const dense_case *c) { return c->task == RUNNING_SUM ? PKM_SUM : PKM_MIN; }

int with_public_calls(const dense_case *c) {
  pkm_context context = {
      .size = sizeof context, .device = PKM_CUDA, .workspace = c->scratch, .workspace_bytes = c->scratch_bytes};
  pkm_matrix matrix = {sizeof matrix, c->data, PKM_F32, c->rows, c->columns, 0};
  pkm_reduce_options reduce = {.size = sizeof reduce, .n = kept_in_row(c)};
  pkm_scan_options scan = {.size = sizeof scan, .op = op_of(c)};
  int64_t *columns = columns_out(c) ? c->out_columns : NULL;
  pkm_error error;
  pkm_status status = c->task >= RUNNING_ARGMIN
                          ? pkm_dense_scan(&context, &matrix, &scan, c->out_values, columns, &error)
                          : pkm_dense_reduce(&context, &matrix, &reduce, c->out_values, columns, &error);
  if (status == PKM_OK) return 1;
  (void)fprintf(stderr, "bench: %s\n", error.message);
  exit(1);
}

static pkmi_dense_job job_of(const dense_case *c) {
  pkmi_dense_job job = {.data = c->data,
                        .type = PKM_F32,
                        .op = op_of(c),
                        .n = kept_in_row(c),
                        .rows = c->rows,
                        .length = c->columns,
                        .pitch = c->columns};
  pkmi_results out = {c->out_values, columns_out(c) ? c->out_columns : NULL};
  *(c->task >= RUNNING_ARGMIN ? &job.running : &job.totals) = out;
  return job;
}

/* Adds a shape with each size of block, unless it is hopeless. */
static void add_shapes(const dense_case *c, pkmi_dense_shape shape, pkmi_dense_shape *shapes, unsigned *count) {
  const uint64_t too_few_warps = 200;
  pkmi_dense_job job = job_of(c);
  int parts_wait_in_turn = c->task >= RUNNING_ARGMIN && !shape.two_passes && shape.span > 1;
  if (c->rows * (parts_wait_in_turn ? 1 : pkmi_parts_in_row(&shape)) < too_few_warps) return;
  if (pkmi_dense_workspace(&job, &shape) > c->scratch_bytes) return;
  for (shape.warps = 1; shape.warps <= 8; shape.warps *= 2) shapes[(*count)++] = shape;
}

unsigned list_shapes(const dense_case *c, pkmi_dense_shape shapes[MOST_SHAPES]) {
  static const unsigned runs[DENSE_TASKS][4] = {
      {33, 65, 129, 257}, {17, 33, 65, PKMI_LONGEST_TOP_RUN}, {9, 17, 33, 65}, {9, 17, 33, 65}};
  static const uint64_t spans[] = {1, 2, 4, 16, UINT64_MAX};
  unsigned count = 0;
  for (size_t i = 0; i < COUNT_OF(runs[0]); i++) {
    pkmi_tiling tiling = pkmi_tile_row(c->columns, runs[c->task][i]);
    if (count > 0 && shapes[count - 1].tiling.run == tiling.run) continue;
    for (size_t j = 0; j < COUNT_OF(spans) && (j == 0 || spans[j - 1] < tiling.tiles); j++) {
      pkmi_dense_shape shape = {tiling, pkmi_smaller(spans[j], tiling.tiles), 0, 0};
      add_shapes(c, shape, shapes, &count);
      shape.two_passes = 1;
      if (c->task >= RUNNING_ARGMIN && shape.span < tiling.tiles) add_shapes(c, shape, shapes, &count);
    }
  }
  return count;
}

void run_in_shape(const dense_case *c, const pkmi_dense_shape *shape) {
  pkmi_dense_job job = job_of(c);
  MUST(pkmi_launch_dense(&job, shape, c->scratch, NULL));
}
