/* A thread as a state machine, learnt by running its compiled code.
 *
 * A `place` is a thread stopped at a step. Two stops are the same place only if their calls, steps, registers and
 * stacks are the same, byte for byte. So nothing is assumed about the code's loops, and a spin shows as a cycle.
 */
#ifndef PROOFS_SCHEDULES_THREAD_H
#define PROOFS_SCHEDULES_THREAD_H

#include "proofs/schedules/step.h"

typedef uint32_t place_id;

place_id thread_start(const call *job);

/* The step that waits at a place. */
const step *thread_step(place_id at);

/* Where the thread next stops if its step reads `answer`. */
place_id thread_after(place_id at, datum answer);

/* For the running thread. Only the cell's addresses are used. The request is global because on the stack, old
 * requests would tell equal places apart. */
extern unsigned long long thread_cell[LOCATIONS];
extern step thread_request;
datum thread_yield(void);

#endif
