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

unsigned list_shapes(const dense_case *c, pkmi_dense_shape shapes[MOST_SHAPES]) {
  const unsigned longest_run = c->task == ARGMIN ? 129 : 65;
  pkmi_dense_job job = job_of(c);
  unsigned count = 0;
  for (unsigned longest = longest_run / 8 + 1; longest <= longest_run; longest = 2 * longest - 1) {
    pkmi_tiling tiling = pkmi_tile_row(c->columns, longest);
    if (count > 0 && shapes[count - 1].tiling.run == tiling.run) continue;
    uint64_t longest_span = c->task == TOP_8 && longest > 17 ? pkmi_lesser(tiling.tiles, 64) : 1;
    for (uint64_t span = 1; span < 4 * longest_span; span *= 4) {
      for (unsigned warps = 1; warps <= 8; warps *= 2) {
        shapes[count] = (pkmi_dense_shape){tiling, warps, pkmi_lesser(span, longest_span)};
        count += pkmi_dense_workspace(&job, &shapes[count]) <= c->scratch_bytes;
      }
    }
  }
  return count;
}

void run_in_shape(const dense_case *c, const pkmi_dense_shape *shape) {
  pkmi_dense_job job = job_of(c);
  MUST(pkmi_launch_dense(&job, shape, c->scratch, NULL));
}
