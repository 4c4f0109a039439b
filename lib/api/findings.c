/* Turns the errors that depend on a call's data into a status and a message. */
#include "lib/api/arguments.h"

_Static_assert(sizeof(pkmi_findings) == sizeof(pkm_report), "a report holds the findings");

pkm_status pkmi_need_findings(pkmi_call *call, const char *why) {
  if (call->findings || call->only_sizes) return PKM_OK;
  if (call->context.device == PKM_CPU) {
    call->findings = &call->found;
    return PKM_OK;
  }
  if (!call->context.report) return PKMI_REFUSE(call, "context.report is NULL, but a GPU needs one %s", why);
  call->findings = (pkmi_findings *)call->context.report;
  return pkmi_take_array(call, "context.report", call->context.report, 1, sizeof(uint64_t));
}

pkm_status pkmi_explain(const pkmi_call *call) {
  pkmi_findings found = call->found;
  if (found.refusal == PKMI_BAD_OFFSETS) {
    return PKMI_REFUSE(call, "offsets must not fall or be negative; no row was applied");
  }
  if (found.refusal) {
    return PKMI_FAIL(call, PKM_NEEDS_DIGITS,
                     "a value needs a digit that its table lacks, so no count or sum was changed; see pkm_fit_sums");
  }
  if (found.rows.count) {
    pkmi_u64 count = found.rows.count;
    if (call->error) *call->error = (pkm_error){.lowest_row = ~found.rows.inverted_row, .row_count = count};
    return PKMI_FAIL(
        call, PKM_OUT_OF_RANGE,
        "the index or category is out of range in %llu row%s, first in row %llu; the other rows were applied", count,
        count == 1 ? "" : "s", ~found.rows.inverted_row);
  }
  if (!found.inverted_cell) return PKM_OK;
  if (call->error) call->error->lowest_row = ~found.inverted_cell;
  return PKMI_FAIL(call, PKM_OVERFLOW, "an integer result does not fit its type, first in cell %llu",
                   ~found.inverted_cell);
}

pkm_status pkm_finish(const pkm_context *context, pkm_error *error) {
  pkmi_call call;
  PKMI_TRY(pkmi_begin(&call, context, error));
  PKMI_TRY(
      pkmi_take_array(&call, "context.report", call.context.report, call.context.report != NULL, sizeof(uint64_t)));
  PKMI_TRY(pkmi_open(&call));
  if (call.executor->finish) PKMI_TRY(call.executor->finish(&call, &call.found));
  return pkmi_explain(&call);
}
