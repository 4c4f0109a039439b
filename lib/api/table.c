/* Checks a table of words, and the calls that take nothing else. */
#include "lib/api/arguments.h"

static pkm_status check_op(const pkmi_call *call, const char *name, const pkm_table *table) {
  pkmi_op_class class = pkmi_class_of(table->op);
  if (class != PKMI_SELECTS_BY_VALUE && class != PKMI_SELECTS_BY_ROW) {
    return PKMI_REFUSE(call, "%s.op is %d, which is not an operation", name, table->op);
  }
  if (class == PKMI_SELECTS_BY_ROW && (table->op & PKM_PROPAGATE_NAN)) {
    return PKMI_REFUSE(call, "%s.op: first and last cannot propagate NaN", name);
  }
  if (class == PKMI_SELECTS_BY_VALUE && table->type == PKM_NO_TYPE) {
    return PKMI_REFUSE(call, "%s.type is not set, but min and max need values", name);
  }
  return PKM_OK;
}

pkm_status pkmi_describe_table(const pkmi_call *call, const char *name, const pkm_table *given, pkm_table *table) {
  PKMI_TRY(pkmi_take_struct(call, name, given, PKMI_THROUGH(pkm_table, wide), table, sizeof *table));
  PKMI_TRY(pkmi_check_type(call, name, table->type));
  PKMI_TRY(check_op(call, name, table));
  if (table->n > PKM_MAX_N) return PKMI_REFUSE(call, "%s.n is %u, but the most is %d", name, table->n, PKM_MAX_N);
  if (table->wide > 1) return PKMI_REFUSE(call, "%s.wide is %u, but must be 0 or 1", name, table->wide);
  if (table->n == 0) table->n = 1;
  if (pkmi_type_bytes(table->type) == 8) table->wide = 1;
  /* Half of what can be addressed, so that a workspace of the same size can be added to it. */
  if (table->cells > PTRDIFF_MAX / 2 / table->n / pkmi_word_bytes(pkmi_table_mode(table))) {
    return PKMI_REFUSE(call, "%s.cells is %llu: the table's size overflows", name, (pkmi_u64)table->cells);
  }
  return PKM_OK;
}

pkm_status pkmi_take_table(pkmi_call *call, const char *name, const char *words_name, const pkm_table *given,
                           pkm_table *table) {
  PKMI_TRY(pkmi_describe_table(call, name, given, table));
  return pkmi_take_array(call, words_name, table->words, table->cells * table->n,
                         pkmi_word_bytes(pkmi_table_mode(table)));
}

pkm_status pkm_table_bytes(const pkm_table *table, size_t *bytes, pkm_error *error) {
  pkmi_call call;
  pkm_table checked;
  PKMI_TRY(pkmi_begin(&call, NULL, error));
  PKMI_TRY(pkmi_describe_table(&call, "table", table, &checked));
  PKMI_TRY(pkmi_take_array(&call, "bytes", bytes, 1, sizeof *bytes));
  *bytes = pkmi_table_bytes(&checked);
  return PKM_OK;
}

pkm_status pkm_clear(const pkm_context *context, const pkm_table *table, pkm_error *error) {
  pkmi_call call;
  pkm_table checked;
  PKMI_TRY(pkmi_begin(&call, context, error));
  PKMI_TRY(pkmi_take_table(&call, "table", "table.words", table, &checked));
  PKMI_TRY(pkmi_open(&call));
  return checked.cells ? call.executor->set_bytes(&call, checked.words, 0xFF, pkmi_table_bytes(&checked)) : PKM_OK;
}
