/* The properties. Each function returns the one that was broken, as a sentence, or NULL. */
#ifndef PROOFS_SCHEDULES_REFEREE_H
#define PROOFS_SCHEDULES_REFEREE_H

#include "proofs/schedules/memory.h"

enum { MOST_THREADS = 5, MOST_SLOTS = 4 };

/* One call for each thread, all on the same cell, with the same width and n. */
typedef struct {
  call calls[MOST_THREADS];
  unsigned threads;
} race;

/* What the referee remembers of a run, at first all zero. Each field is a set of threads. */
typedef struct {
  uint8_t holders[LOCATIONS]; /* of the cell's lock, or of the lock bit in this location */
  uint8_t owners[MOST_SLOTS]; /* whose word the slot held when it was last whole; none if it is empty */
  uint8_t stored;             /* whose words the first slot has ever held */
  uint8_t changed_cell, changed_lock, busy;
} record;

datum empty_word(unsigned wide);

const char *judge_address(const race *all, const step *request);

/* `now` is the memory after the write. */
const char *judge_write(const race *all, record *past, const memory *now, unsigned thread, const step *request);

const char *judge_return(const race *all, record *past, unsigned thread, datum result);

const char *judge_end(const race *all, const record *past, const memory *now);

#endif
