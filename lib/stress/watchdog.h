/* Ends the process, saying where it was, if a step takes too long or cannot go on. A stuck thread or kernel cannot be
 * stopped in any other way. */
#ifndef LIB_STRESS_WATCHDOG_H
#define LIB_STRESS_WATCHDOG_H

#include <pthread.h>
#include <time.h>

#ifdef __cplusplus
extern "C" {
#endif

enum { STRESS_MATCHED, STRESS_MISMATCH, STRESS_REFUSED, STRESS_HANG, STRESS_FAILED };

/* The longest description of a step, with its command line. */
enum { STEP_TEXT = 2048 };

/* In seconds, from an arbitrary start. */
double stress_now(void);

void stress_start_watchdog(double seconds_per_step);
void stress_stop_watchdog(void);

/* Begins a step, and so gives it the whole time limit. */
void stress_step(const char *description);

__attribute__((noreturn)) void stress_fail(const char *call, const char *reason);

/* pthread_create, which may end the process as stress_fail does. */
pthread_t stress_start_thread(void *(*body)(void *), void *argument);

#ifdef __cplusplus
}
#endif

#endif
