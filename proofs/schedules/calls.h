/* The entry to the code under proof: the functions of <packmin.h>, built for one platform. */
#ifndef PROOFS_SCHEDULES_CALLS_H
#define PROOFS_SCHEDULES_CALLS_H

#include "proofs/schedules/step.h"

/* Whether a wide slot is guarded by its lock bit. */
extern const int uses_lock_bit;

/* A call_fn, which works on thread_cell. */
bits128 make_call(const call *job);

#endif
