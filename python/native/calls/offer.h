/* One pass of a batch's rows into a table, or into counts.
 *
 *   prepare_offer, which refuses what it can and reserves the workspace; start_offer, with that workspace;
 *   offer_rows for each slice; and end_offer, once the rest of the call's work is queued. */
#ifndef PYTHON_NATIVE_CALLS_OFFER_H
#define PYTHON_NATIVE_CALLS_OFFER_H

#include "python/native/calls/batch.h"
#include "python/native/slices.h"

/* The library masks whole rows. So values with nulls in some features are offered as several layers of one feature. */
typedef struct {
  Cursor columns[COLUMNS];
} Layer;

typedef struct {
  const Batch *batch;
  pkm_table table;  /* whose words the caller sets before the first rows */
  bool is_count;    /* the words are counts, one for each cell */
  bool is_in_order; /* the caller needs each slice to follow the one before */
  uint64_t first_row;
  pkm_context context;
  uint64_t scratch_bytes; /* a multiple of 16 */
  Layer whole;            /* the only layer of a batch with no nulls */
  Layer *layers;
  Py_ssize_t layer_count;
  uint64_t out_of_range_count, lowest_out_of_range;
  const pkm_result *result; /* for a batch of one piece, if the library is to clear and decode the table too */
} Offer;

bool prepare_offer(Offer *offer, const Batch *batch, const pkm_table *table, bool is_count, uint64_t first_row);

bool start_offer(Offer *offer, char *scratch);

Slice first_slice_of(const Offer *offer);

/* Whether the batch goes to the library in a single call. */
bool is_one_piece(const Offer *offer);

/* As EACH_SLICE, for the batch's rows. */
#define EACH_SLICE_OF(slice, offer) for (Slice slice = first_slice_of(offer); !slice.is_over; next_slice(&slice))

bool offer_rows(Offer *offer, const Slice *slice);

/* Raises IndexError if any row was out of range. A GPU is waited for, unless such rows are skipped. */
bool end_offer(Offer *offer);

#endif
