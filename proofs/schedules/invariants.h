/* The invariants that every schedule must keep. Each check returns the broken one, as a sentence, or NULL. */
#ifndef PROOFS_SCHEDULES_INVARIANTS_H
#define PROOFS_SCHEDULES_INVARIANTS_H

#include "proofs/schedules/memory.h"

/* What the checks remember of a schedule so far, at first all zero. Each field is a bit mask of threads. */
typedef struct {
  uint8_t holders[LOCATIONS];      /* of the cell's lock, or of the lock bit in this location */
  uint8_t owners[MOST_SLOTS];      /* whose word the slot held when it was last whole; none if it is empty */
  uint8_t stored;                  /* whose words the first slot has ever held */
  uint8_t lowered;                 /* which fetching calls have made the slot fall, and have yet to return */
  uint8_t displaced[MOST_THREADS]; /* whose word such a call replaced */
  uint8_t changed_cell, changed_lock, busy;
} history;

bits128 empty_word(unsigned wide);

const char *check_address(const race *racers, const step *request);

/* `now` is the memory after the write. */
const char *check_write(const race *racers, history *past, const memory *now, unsigned thread, const step *request);

const char *check_return(const race *racers, history *past, unsigned thread, bits128 result);

const char *check_end(const race *racers, const history *past, const memory *now);

#endif
