/* The model checker's weak memory, in which each thread has its own view of which writes it has seen.
 *
 * A location keeps every write, in order. A thread's view names, for each location, the oldest write that it may
 * still read. Reading or writing moves the view of that location alone. A release store carries the writer's whole
 * view, a read-modify-write passes on what it found carried, and an acquire that reads either joins it to its own.
 * A 128-bit write is one event, so each half carries the other.
 *
 * A CAS or min that changes nothing is a relaxed load, and so may be stale too. A load through L1 ignores the view
 * and leaves it alone: it may read any write, even one older than the thread's own.
 */
#ifndef PROOFS_SCHEDULES_MEMORY_H
#define PROOFS_SCHEDULES_MEMORY_H

#include "proofs/schedules/step.h"

typedef struct {
  uint8_t time[LOCATIONS];
} view;

typedef struct {
  uint32_t latest[LOCATIONS];
} memory;

typedef enum {
  READ_ONLY,
  WROTE,
  RACED,      /* a store by a thread that had not seen the last write: their order would be left to chance */
  MUST_WRITE, /* no such step: it would change a write that is not the latest */
  TOO_OLD,    /* no such step: the thread has seen a later write */
} effect;

/* All ones, as after memset(0xFF). */
memory cleared_memory(void);

bits128 latest_value(const memory *now, unsigned location, unsigned span);

/* Takes a step that meets the write `age` before the latest, and gives what it read. */
effect access_memory(memory *now, view *seen, const step *request, unsigned age, bits128 *answer);

#endif
