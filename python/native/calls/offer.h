/* A source's rows, offered to any number of targets: tables, or results that the library makes in one go.
 *
 *   open_offer; take_targets, once each has its data; plan_offer, once each has its layout; fit_digits, for tables;
 *   size_offer, which refuses what the library would; start_offer; offer_rows for each slice; and end_offer, once the
 *   rest of the call's work is queued. */
#ifndef PYTHON_NATIVE_CALLS_OFFER_H
#define PYTHON_NATIVE_CALLS_OFFER_H

#include "python/native/calls/findings.h"
#include "python/native/calls/layout.h"
#include "python/native/calls/source.h"
#include "python/native/slices.h"

typedef struct {
  PyObject *data;   /* the values as they were given, or None */
  const char *role; /* that they are taken for */
  Buffer *values;   /* owned; NULL for None */
  Layout layout;
  const pkm_result *result; /* if given, the layout has no words, and the rows must go in one piece */
  bool is_idle;             /* it takes no rows: its values have no elements, or another's table serves it */
  Findings *findings;       /* of its pass */
  Cursor cursor;
} Target;

typedef struct Pass Pass;

typedef struct {
  Call *call;
  const Source *source;
  uint64_t rows, first_row;
  bool is_in_order; /* the caller needs each slice to follow the one before */
  size_t target_count, pass_count;
  Target *targets;
  const Target *at_fault; /* after an error that was about one target */
  Pass *passes;
  Findings *findings; /* one for each pass */
  char *workspace;
  size_t workspace_bytes;
} Offer;

void close_offer(Offer *offer);
#define OWNED_OFFER __attribute__((cleanup(close_offer))) Offer

/* The values in each row of a column, which may be NULL. */
static inline uint64_t features_of(const Buffer *values) {
  return values && values->shape.axes > 1 ? (uint64_t)values->shape.lengths[1] : 1;
}

/* No type if there are no values. */
static inline ElementType type_of(const Buffer *values) {
  return values ? values->type : (ElementType){.code = PKM_NO_TYPE};
}

/* Returns `has_succeeded`, and if it is false, notes whose step it was. */
static inline bool step_of(Offer *offer, const Target *target, bool has_succeeded) {
  if (!has_succeeded) offer->at_fault = target;
  return has_succeeded;
}

/* The offer and its targets start as all zero. */
bool open_offer(Offer *offer, Call *call, const Source *source, size_t target_count);

/* Reads each target's data, once for all that have the same, and counts the rows. */
bool take_targets(Offer *offer, bool may_have_features);

bool plan_offer(Offer *offer);

/* Gives each layout of sums the digits that its values need. A GPU is waited for, unless all have every digit. */
bool fit_digits(Offer *offer);

/* Sets workspace_bytes. */
bool size_offer(Offer *offer);

/* Allocates the workspace. */
bool start_offer(Offer *offer);

Slice first_slice_of(const Offer *offer);

/* Whether each target can get all its rows in a single call of the library. */
bool is_one_piece(const Offer *offer);

/* As EACH_SLICE, for the source's rows. */
#define EACH_SLICE_OF(slice, offer) for (Slice slice = first_slice_of(offer); !slice.is_over; next_slice(&slice))

bool offer_rows(Offer *offer, const Slice *slice);

/* Raises what depended on the data. A GPU is waited for if there could be any such error. */
static inline bool end_offer(Offer *offer) { return raise_findings(offer->call, offer->findings, offer->pass_count); }

#endif
