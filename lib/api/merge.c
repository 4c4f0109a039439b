/* The calls that fill one table from another. */
#include "lib/api/arguments.h"

static pkm_status check_alike(const pkmi_call *call, const pkm_table *a, const pkm_table *b) {
  const char *field = a->cells != b->cells ? "cells"
                      : a->type != b->type ? "type"
                      : a->op != b->op     ? "op"
                      : a->n != b->n       ? "n"
                                           : NULL;
  if (field) return PKMI_REFUSE(call, "the two tables differ in %s", field);
  if (b->wide && !a->wide) {
    return PKMI_FAIL(call, PKM_NEEDS_WIDE, "a wide table does not fit a narrow one; call pkm_widen_table first");
  }
  return PKM_OK;
}

/* The two tables' words are the call's only arrays, unless they are empty. */
static pkm_status check_apart(const pkmi_call *call) {
  return call->array_count && pkmi_overlap(call->arrays[0], call->arrays[1])
             ? PKMI_REFUSE(call, "the two tables' words overlap")
             : PKM_OK;
}

static pkm_status merge(const pkmi_call *call, const pkmi_merging *merging) {
  pkmi_table_op op = {PKMI_MERGE, merging->table.cells, {.merge = *merging}};
  return call->executor->table_op(call, &op);
}

pkm_status pkm_merge(const pkm_context *context, const pkm_table *table, const pkm_table *other, uint64_t other_rows,
                     uint64_t row_offset, pkm_error *error) {
  pkmi_call call;
  pkmi_merging merging = {.row_offset = row_offset};
  PKMI_TRY(pkmi_begin(&call, context, error));
  PKMI_TRY(pkmi_take_table(&call, "table", "table.words", table, &merging.table));
  PKMI_TRY(pkmi_take_table(&call, "other", "other.words", other, &merging.other));
  PKMI_TRY(check_alike(&call, &merging.table, &merging.other));
  PKMI_TRY(pkmi_check_rows(&call, merging.table.wide, "row_offset", row_offset, other_rows));
  int itself = merging.table.words == merging.other.words && merging.table.wide == merging.other.wide && !row_offset;
  if (!itself) PKMI_TRY(check_apart(&call));
  PKMI_TRY(pkmi_open(&call));
  return itself || merging.table.cells == 0 ? PKM_OK : merge(&call, &merging);
}

pkm_status pkm_widen_table(const pkm_context *context, const pkm_table *wide, const pkm_table *narrow,
                           pkm_error *error) {
  pkmi_call call;
  pkmi_merging merging = {.row_offset = 0};
  PKMI_TRY(pkmi_begin(&call, context, error));
  PKMI_TRY(pkmi_take_table(&call, "wide", "wide.words", wide, &merging.table));
  PKMI_TRY(pkmi_take_table(&call, "narrow", "narrow.words", narrow, &merging.other));
  if (!merging.table.wide) return PKMI_REFUSE(&call, "wide.wide is not set");
  if (merging.other.wide) return PKMI_REFUSE(&call, "narrow is wide already");
  PKMI_TRY(check_alike(&call, &merging.table, &merging.other));
  PKMI_TRY(check_apart(&call));
  PKMI_TRY(pkmi_open(&call));
  if (merging.table.cells == 0) return PKM_OK;
  PKMI_TRY(call.executor->set_bytes(&call, merging.table.words, 0xFF, pkmi_table_bytes(&merging.table)));
  return merge(&call, &merging);
}
