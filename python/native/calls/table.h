/* What a packmin.Table holds. Its words and next_row change together here, where no KeyboardInterrupt can come
 * between them. The caller has the table's lock. */
#ifndef PYTHON_NATIVE_CALLS_TABLE_H
#define PYTHON_NATIVE_CALLS_TABLE_H

#include "python/native/calls/layout.h"

/* A table of counts or sums refuses more rows than this. Up to here, no add, merge or carry can overflow a word. */
#define MOST_SUMMED_ROWS (1LL << 62)

typedef struct {
  PyObject ob_base;
  Buffer *words;
  uint64_t next_row;
  uint64_t summed_rows; /* for counts and sums: no cell holds more than so many rows could give */
  Place last_place;     /* of the last batch */
  int writer;           /* the process that is writing the words, or 0 */
  Layout layout;
} Table;

extern PyType_Spec table_spec;
extern PyTypeObject *table_type;

/* A change to a table: the words that it writes, which are new ones if it widens the table or gives it digits. Those
 * replace the table's own only once the library has accepted the first slice, so a refused call changes nothing. */
typedef struct {
  Table *table;
  Call *call;
  Buffer *words;
  Layout *layout; /* starts as a copy of the table's */
} Change;

bool begin_change(Change *change, Table *table, Call *call, Layout *layout);

/* Once the layout is settled. */
bool open_words(Change *change);

void commit(const Change *change);

/* The caller then calls finish_call, before the lock is released: the next thread orders its own stream against the
 * table's. */
void end_change(Change *change);

/* Raises OverflowError if a table of counts or sums could not take so many more rows. */
bool has_room_for(const Table *table, uint64_t rows);

#endif
