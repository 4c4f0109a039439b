/* The calls that read results out of a finished table. */
#include "lib/api/arguments.h"

pkm_status pkmi_take_decoded(pkmi_call *call, const char *const names[2], const pkm_table *table, const void *fill,
                             void *values, int64_t *rows, pkmi_decoded *decoded) {
  uint64_t slots = table->cells * table->n;
  if (values && table->type == PKM_NO_TYPE)
    return PKMI_REFUSE(call, "%s is given, but table.type is not set", names[0]);
  if (values) PKMI_TRY(pkmi_take_array(call, names[0], values, slots, pkmi_type_bytes(table->type)));
  if (rows) PKMI_TRY(pkmi_take_array(call, names[1], rows, slots, sizeof *rows));
  *decoded = (pkmi_decoded){pkmi_raw_fill(table->type, fill), values, rows};
  return PKM_OK;
}

pkm_status pkmi_decode(const pkmi_call *call, const pkm_table *table, pkmi_decoded to) {
  pkmi_table_op op = {PKMI_DECODE, table->cells * table->n, {.decode = {*table, to}}};
  return op.items ? call->executor->table_op(call, &op) : PKM_OK;
}

pkm_status pkm_decode(const pkm_context *context, const pkm_table *table, const void *fill, void *values, int64_t *rows,
                      pkm_error *error) {
  pkmi_call call;
  pkm_table checked;
  pkmi_decoded to;
  PKMI_TRY(pkmi_begin(&call, context, error));
  PKMI_TRY(pkmi_take_table(&call, "table", "table.words", table, &checked));
  PKMI_TRY(pkmi_take_decoded(&call, (const char *[]){"values", "rows"}, &checked, fill, values, rows, &to));
  PKMI_TRY(pkmi_open(&call));
  return pkmi_decode(&call, &checked, to);
}

pkm_status pkm_lookup(const pkm_context *context, const int64_t *rows, uint64_t count, pkm_column column,
                      uint64_t first_row, uint64_t length, const void *fill, void *out, pkm_error *error) {
  pkmi_call call;
  PKMI_TRY(pkmi_begin(&call, context, error));
  PKMI_TRY(pkmi_take_array(&call, "rows", rows, count, sizeof *rows));
  PKMI_TRY(pkmi_take_column(&call, "column", column, length));
  PKMI_TRY(pkmi_check_rows(&call, 1, "first_row", first_row, length));
  PKMI_TRY(pkmi_take_array(&call, "out", out, count, pkmi_type_bytes(column.type)));
  PKMI_TRY(pkmi_open(&call));
  pkmi_table_op op = {
      PKMI_LOOK_UP, count, {.look_up = {rows, column, first_row, length, pkmi_raw_fill(column.type, fill), out}}};
  return count ? call.executor->table_op(&call, &op) : PKM_OK;
}
