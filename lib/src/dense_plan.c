/* The shape of a dense call. The figures are from the launch-shape sweep of bench/dense, on an H100. */
#include "lib/src/dense.h"

enum {
  LONGEST_TOP_RUN = 65,
  ENOUGH_WARPS = 1 << 15, /* about ten for each that an H100 holds at once, so that the last few cost little */
};

static pkmi_dense_shape plan_top(const pkmi_dense_job *job) {
  unsigned longest = (unsigned)pkmi_lesser(pkmi_longest_run(pkmi_type_bytes(job->type)), LONGEST_TOP_RUN);
  pkmi_dense_shape shape = {pkmi_tile_row(job->length, longest), 0, 1};
  /* A warp pays for n words in its first tile, and for ever fewer after that. So it takes as many tiles as leave
   * enough warps, and at least enough to keep its list small beside them. */
  pkmi_u64 tiles = shape.tiling.tiles;
  pkmi_u64 lists = pkmi_lesser(pkmi_divide_up(ENOUGH_WARPS, job->rows ? job->rows : 1),
                               pkmi_divide_up(tiles, pkmi_divide_up(job->n, 16)));
  shape.span = pkmi_divide_up(tiles, lists);
  return shape;
}

pkmi_dense_shape pkmi_plan_dense(const pkmi_dense_job *job, int scans) {
  if (job->n > 1) return plan_top(job);
  pkmi_family family = pkmi_job_family(job);
  /* A float reduction is cut up as its scan is, to have the same bytes as that scan's total. */
  int as_scan = scans || family == PKMI_FLOATS || family == PKMI_DOUBLES || job->type == PKM_TIME64;
  unsigned column_bytes = pkmi_type_bytes(job->type) + (as_scan ? pkmi_state_bytes(family) : 0);
  return (pkmi_dense_shape){pkmi_tile_row(job->length, pkmi_longest_run(column_bytes)), 0, 1};
}

size_t pkmi_dense_workspace(const pkmi_dense_job *job, const pkmi_dense_shape *shape) {
  unsigned state_bytes = pkmi_state_bytes(pkmi_job_family(job));
  if (job->n == 1) return pkmi_relay_bytes(&shape->tiling, job->rows, state_bytes);
  size_t bytes = 0;
  for (pkmi_u64 lists = pkmi_lists_in_row(shape); lists > 1; lists = pkmi_divide_up(lists, PKMI_FAN)) {
    bytes += job->rows * lists * job->n * state_bytes;
  }
  return bytes;
}
