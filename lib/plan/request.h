/* Plans a request's accumulators, and the workspace of the whole. */
#ifndef LIB_PLAN_REQUEST_H
#define LIB_PLAN_REQUEST_H

#include "lib/plan/plan.h"

/* The workspace that an executor may use beside the reducers' own, on any device of the context's kind. */
size_t pkmi_request_scratch_bytes(const pkm_context *context, const pkmi_request *request);

/* The digits that a one-shot accumulator has room for. */
unsigned pkmi_one_shot_digits(const pkmi_accumulator *accumulator);

/* A bit for each of a request's reducers that no step has taken yet. */
typedef struct {
  unsigned selects, accumulators;
} pkmi_pending;

/* Takes the next step's reducers out of `pending`, which has an accumulator. Without scratch, there is no exchange. */
void pkmi_plan_accumulation(const pkmi_request *request, const pkmi_gpu *gpu, int has_scratch, pkmi_pending *pending,
                            pkmi_accumulation *step);

#endif
