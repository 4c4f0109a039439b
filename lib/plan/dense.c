#include "lib/plan/dense.h"

static pkmi_dense_shape plan_top(const pkmi_dense_job *job) {
  /* Drawing n words costs the same from a strip of any length, so strips are as long as they can be. */
  unsigned longest = pkmi_type_bytes(job->type) == 8 ? PKMI_LONGEST_TOP_STRIP / 2 : PKMI_LONGEST_TOP_STRIP;
  pkmi_dense_shape shape =
      pkmi_choose_shape(pkmi_tile_row(job->length, longest), job->rows, pkmi_type_bytes(job->type), 0);
  /* Each warp draws all n from its first tile, and leaves a list that should be small beside its tiles. */
  pkmi_lengthen_span(&shape, job->rows, job->n / 2);
  while (16 * shape.span < job->n) shape.span *= 2;
  return shape;
}

pkmi_dense_shape pkmi_plan_dense(const pkmi_dense_job *job, int scans) {
  if (job->n > 1) return plan_top(job);
  unsigned element_bytes = pkmi_type_bytes(job->type);
  unsigned state_bytes = pkmi_state_bytes(pkmi_job_family(job));
  /* Where the order shows, a reduction is cut up as its scan is, to have the same bytes as that scan's total. */
  int as_scan = scans || pkmi_order_shows(job);
  unsigned longest = pkmi_longest_strip(element_bytes + (as_scan ? state_bytes : 0));
  /* Tiles that pass on totals are better twice the size. */
  if (!as_scan && job->length > (pkmi_u64)PKMI_FAN * longest) longest = 2 * longest - 1;
  return pkmi_choose_shape(pkmi_tile_row(job->length, longest), job->rows, element_bytes, scans ? state_bytes : 0);
}

size_t pkmi_dense_workspace(const pkmi_dense_job *job, const pkmi_dense_shape *shape) {
  unsigned state_bytes = pkmi_state_bytes(pkmi_job_family(job));
  if (job->n == 1) return pkmi_tile_totals_bytes(shape, job->rows, state_bytes);
  size_t bytes = 0;
  for (pkmi_u64 lists = pkmi_parts_in_row(shape); lists > 1; lists = pkmi_divide_up(lists, PKMI_FAN)) {
    bytes += job->rows * lists * job->n * state_bytes;
  }
  return bytes;
}
