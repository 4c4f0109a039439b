/* The header under proof, built for one platform. */
#ifndef PROOFS_SCHEDULES_CALLS_H
#define PROOFS_SCHEDULES_CALLS_H

#include "proofs/schedules/step.h"

/* Whether a wide slot is guarded by its lock bit. */
extern const int uses_lock_bit;

/* Makes the call on thread_cell. Returns the word that was read, or a pkm_outcome, or 0. */
datum make_call(const call *job);

#endif
