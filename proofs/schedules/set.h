/* A set of fixed-size records, numbered as they arrive. Keys are compared whole, so no two are ever confused. */
#ifndef PROOFS_SCHEDULES_SET_H
#define PROOFS_SCHEDULES_SET_H

#include <stddef.h>
#include <stdint.h>

/* Set the first three fields and zero the rest. A record begins with its key, which must have no padding. */
typedef struct {
  size_t key_bytes, record_bytes;
  uint32_t capacity; /* passing it ends the program */
  uint32_t count, bucket_count;
  uint32_t *buckets;
  char *records;
} set;

/* The number of the record that has this one's key. If there is none, it is added, and gets the number `count`. */
uint32_t set_add(set *records, const void *record);

/* Records never move. */
static inline void *set_at(const set *records, uint32_t number) {
  return records->records + number * records->record_bytes;
}

void set_clear(set *records);

/* Ends the program, for a limit of the checker itself: that is neither a proof nor a counterexample. */
_Noreturn void give_up(const char *reason);

#endif
