/* Checks on tables and types, which every call shares. */
#ifndef LIB_SRC_TABLE_H
#define LIB_SRC_TABLE_H

#include "lib/src/call.h"

/* Checks a table's description, and copies it with its defaults filled in. */
pkm_status pkmi_describe_table(const pkmi_call *call, const char *name, const pkm_table *given, pkm_table *table);

/* The same, and checks its words, which are called `words_name`. */
pkm_status pkmi_take_table(pkmi_call *call, const char *name, const char *words_name, const pkm_table *given,
                           pkm_table *table);

size_t pkmi_table_bytes(const pkm_table *table);

/* Checks that rows first .. first + count - 1 fit the table's words. */
pkm_status pkmi_check_rows(const pkmi_call *call, const pkm_table *table, const char *name, uint64_t first,
                           uint64_t count);

/* Checks a column of `count` elements, of any type but PKM_NO_TYPE. */
pkm_status pkmi_take_column(pkmi_call *call, const char *name, pkm_column column, uint64_t count);

/* The bytes of a caller's `fill`, or of the type's missing value if it is NULL. */
pkmi_u64 pkmi_raw_fill(pkm_type type, const void *fill);

#endif
