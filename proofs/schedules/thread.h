/* Turns a thread's compiled code into a state machine for the model checker, by running it.
 *
 * A stop is a thread paused before an atomic step. Two stops are equal only if their calls, steps, registers and
 * stacks are the same, byte for byte. So nothing is assumed about the code's loops, and a spin shows as a cycle.
 */
#ifndef PROOFS_SCHEDULES_THREAD_H
#define PROOFS_SCHEDULES_THREAD_H

#include "proofs/schedules/step.h"

typedef uint32_t stop_id;

stop_id thread_start(call_fn *code, const call *job);

/* The step that a stopped thread is about to take. */
const step *thread_step(stop_id at);

/* Where the thread next stops if its step reads `answer`. */
stop_id thread_after(stop_id at, bits128 answer);

/* For the code under proof, which sets thread_request and yields to get its answer. Only the cell's addresses are used.
 * The request is global because on the stack, old requests would tell equal stops apart. */
extern unsigned long long thread_cell[LOCATIONS];
extern step thread_request;
bits128 thread_yield(void);

#endif
