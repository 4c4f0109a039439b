/* Checks on a table of words. */
#ifndef LIB_API_TABLE_H
#define LIB_API_TABLE_H

#include "lib/api/arguments.h"

/* Checks a table's description, and copies it with its defaults filled in. */
pkm_status pkmi_describe_table(const pkmi_call *call, const char *name, const pkm_table *given, pkm_table *table);

/* The same, and checks its words, which are called `words_name`. */
pkm_status pkmi_take_table(pkmi_call *call, const char *name, const char *words_name, const pkm_table *given,
                           pkm_table *table);

#endif
