#include "python/native/calls/offer.h"

#include "python/native/hooks.h"
#include "python/native/memory.h"

static bool needs_report(const Batch *batch) {
  return is_on_gpu(batch->call) && batch->columns[INDEX] && batch->out_of_range != PKM_SKIP;
}

/* The hook gives a list of layers, each a tuple of columns with no nulls. */
static bool mask_nulls(Offer *offer) {
  const Batch *batch = offer->batch;
  Buffer *const *columns = batch->columns;
  OWNED PyObject *layers = PyObject_CallFunction(
      hooks.layers, "OKOOOOO", batch->call, (unsigned long long)offer->table.cells, or_none(columns[INDEX]),
      or_none(columns[VALUES]), or_none(columns[VALID]), or_none(columns[X]), or_none(columns[Y]));
  TRY(layers && hold(batch->call, layers));
  offer->layer_count = PyList_Size(layers);
  OWNED PyObject *memory = PyByteArray_FromStringAndSize(NULL, offer->layer_count * (Py_ssize_t)sizeof(Layer));
  TRY(memory && hold(batch->call, memory));
  offer->layers = (void *)PyByteArray_AsString(memory);
  for (Py_ssize_t i = 0; i < offer->layer_count; i++) {
    for (int j = 0; j < COLUMNS; j++) {
      PyObject *column = PyTuple_GetItem(PyList_GetItem(layers, i), j);
      TRY(column);
      offer->layers[i].columns[j] = (Cursor){column == Py_None ? NULL : (Buffer *)column, 0, 0};
    }
  }
  return true;
}

bool prepare_offer(Offer *offer, const Batch *batch, const pkm_table *table, bool is_count, uint64_t first_row) {
  *offer = (Offer){.batch = batch, .table = *table, .is_count = is_count, .first_row = first_row};
  offer->context = context_of(batch->call);
  offer->context.strategy = batch->strategy;
  if (needs_report(batch)) TRY(may_wait(batch->call, "checking the index, unless out_of_range is \"skip\","));

  bool has_nulls = false;
  for (int i = 0; i < COLUMNS; i++) {
    offer->whole.columns[i].buffer = batch->columns[i];
    has_nulls |= batch->columns[i] && batch->columns[i]->missing;
  }
  offer->layers = &offer->whole;
  offer->layer_count =
      !batch->columns[VALUES] || batch->columns[VALUES]->shape.axes == 1 || batch->columns[VALUES]->count;
  if (has_nulls && offer->layer_count) TRY(mask_nulls(offer));

  pkm_error error;
  size_t *bytes = &offer->context.workspace_bytes;
  TRY(is_count || succeeded(pkm_workspace_bytes(&offer->context, table, batch->rows, bytes, &error), &error));
  offer->scratch_bytes = (*bytes + 15) / 16 * 16 + (needs_report(batch) ? sizeof(pkm_report) : 0);
  return reserve(batch->call, "the workspace", offer->scratch_bytes, 1);
}

bool start_offer(Offer *offer, char *scratch) {
  offer->context.workspace = scratch;
  if (!needs_report(offer->batch)) return true;
  offer->context.report = (void *)(scratch + offer->scratch_bytes - sizeof(pkm_report));
  return zero_bytes(offer->batch->call, offer->context.report, sizeof(pkm_report));
}

Slice first_slice_of(const Offer *offer) {
  const Batch *batch = offer->batch;
  uint64_t features = larger(features_of(batch->columns[VALUES]), 1);
  /* A row may have to pass each of a cell's words, but those are adjacent, and cost less than the first. */
  uint64_t weight = features * (1 + offer->table.n / 4);
  /* The library clears every cell's lock for each slice, which enough rows must repay. */
  uint64_t least = batch->strategy == PKM_STRATEGY_LOCK ? offer->table.cells / features / 64 : 1;
  return first_slice(batch->call, batch->rows, weight, least);
}

bool is_one_piece(const Offer *offer) {
  uint64_t rows = first_slice_of(offer).count;
  for (int i = 0; i < COLUMNS && offer->layer_count == 1; i++) {
    Cursor cursor = offer->layers[0].columns[i];
    rows_at(&cursor, 0, &rows);
  }
  return offer->layer_count == 1 && rows == offer->batch->rows;
}

static pkm_status run_library(const Offer *offer, pkm_batch *rows, const pkm_column *columns, pkm_error *error) {
  const pkm_table *table = &offer->table;
  const pkm_canvas *canvas = &offer->batch->canvas;
  const pkm_context *context = &offer->context;
  const pkm_counts counts = {sizeof counts, table->words, table->cells, table->type};
  if (!offer->batch->columns[X]) {
    return offer->is_count ? pkm_count_scatter(context, &counts, rows, columns[INDEX], error)
                           : pkm_scatter(context, table, rows, columns[INDEX], error);
  }
  rows->category = columns[INDEX];
  return offer->is_count ? pkm_count_points(context, &counts, rows, canvas, columns[X], columns[Y], error)
                         : pkm_points(context, table, rows, canvas, columns[X], columns[Y], error);
}

/* Rows that are out of range are counted up over the pieces of a batch, and raised at its end. */
static bool tally(Offer *offer, pkm_status status, const pkm_error *error) {
  if (status != PKM_OUT_OF_RANGE) return succeeded(status, error);
  if (offer->out_of_range_count == 0 || error->lowest_row < offer->lowest_out_of_range) {
    offer->lowest_out_of_range = error->lowest_row;
  }
  offer->out_of_range_count += error->row_count;
  return true;
}

/* A piece ends wherever any column's chunk does. */
static bool offer_layer(Offer *offer, Layer *layer, uint64_t row, uint64_t end) {
  do {
    pkm_batch piece = {.size = sizeof piece, .rows = end - row, .first_row = offer->first_row + row};
    pkm_column columns[COLUMNS];
    for (int i = 0; i < COLUMNS; i++) columns[i] = rows_at(&layer->columns[i], row, &piece.rows);
    piece.values = columns[VALUES].data;
    piece.valid = columns[VALID].data;
    piece.features = (uint32_t)features_of(layer->columns[VALUES].buffer);
    piece.out_of_range = offer->batch->out_of_range;
    piece.result = offer->result;
    pkm_error error;
    pkm_status status;
    WITHOUT_GIL(status = run_library(offer, &piece, columns, &error));
    TRY(tally(offer, status, &error));
    row += piece.rows;
  } while (row < end);
  return true;
}

bool offer_rows(Offer *offer, const Slice *slice) {
  /* Under last, later rows win: taking them first lets the others lose at a look. */
  bool is_from_end = !offer->is_in_order && offer->table.op == PKM_LAST;
  uint64_t first = is_from_end ? slice->items - slice->first - slice->count : slice->first;
  for (Py_ssize_t i = 0; i < offer->layer_count; i++) {
    TRY(offer_layer(offer, &offer->layers[i], first, first + slice->count));
  }
  return true;
}

bool end_offer(Offer *offer) {
  if (offer->context.report) {
    pkm_error error;
    pkm_status status;
    WITHOUT_GIL(status = pkm_finish(&offer->context, &error));
    TRY(tally(offer, status, &error));
  }
  if (offer->out_of_range_count == 0) return true;
  REFUSE(IndexError,
         "the index or category is out of range in %llu row%s, first in row %llu; the other rows were applied",
         (unsigned long long)offer->out_of_range_count, offer->out_of_range_count == 1 ? "" : "s",
         (unsigned long long)offer->lowest_out_of_range);
}
