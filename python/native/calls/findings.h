/* The errors that depend on a call's data. They are counted up over its calls of the library, and raised at its end. */
#ifndef PYTHON_NATIVE_CALLS_FINDINGS_H
#define PYTHON_NATIVE_CALLS_FINDINGS_H

#include "python/native/call.h"

/* All zero to begin with. */
typedef struct {
  pkm_report *report; /* on a GPU */
  bool is_awaited;    /* the report may get an error. Otherwise it is neither cleared nor read */
  uint64_t out_of_range_count, lowest_row;
  bool has_overflow;
  uint64_t lowest_cell;
} Findings;

/* Has a GPU be waited for, unless its stream is being captured. */
bool await_findings(const Call *call, Findings *findings, const char *doing);

/* `report` is scratch, or NULL to allocate some. */
bool open_findings(Call *call, Findings *findings, pkm_report *report);

/* Any other error is raised at once. */
bool tally(Findings *findings, pkm_status status, const pkm_error *error);

/* As RUN, for a function whose errors are tallied. */
#define RUN_TALLIED(findings, function, ...)             \
  do {                                                   \
    pkm_error error;                                     \
    pkm_status status;                                   \
    WITHOUT_GIL(status = function(__VA_ARGS__, &error)); \
    TRY(tally(findings, status, &error));                \
  } while (0)

pkm_context context_with(const Call *call, const Findings *findings);

/* Raises OverflowError for the lowest cell in any of them, or else IndexError for the lowest row out of range. */
bool raise_findings(const Call *call, Findings *findings, size_t count);

#endif
