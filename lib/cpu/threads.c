#include "lib/cpu/threads.h"

#include <pthread.h>
#include <sched.h>

enum {
  MOST_THREADS = 256,
  STEPS_TO_REPAY_A_THREAD = 4, /* a step is tens of microseconds, and so is starting a thread */
};

typedef struct {
  uint64_t next, steps;
  pkmi_step_fn *run;
  const void *work;
} shared_steps;

static void *take_steps(void *argument) {
  shared_steps *shared = argument;
  for (uint64_t step; (step = __atomic_fetch_add(&shared->next, 1, __ATOMIC_RELAXED)) < shared->steps;) {
    shared->run(shared->work, step);
  }
  return NULL;
}

static uint64_t usable_cores(void) {
  cpu_set_t cores;
  return sched_getaffinity(0, sizeof cores, &cores) == 0 ? (uint64_t)CPU_COUNT(&cores) : MOST_THREADS;
}

void pkmi_in_parallel(uint64_t threads, uint64_t steps, pkmi_step_fn *run, const void *work) {
  uint64_t worthwhile = steps / STEPS_TO_REPAY_A_THREAD;
  if (threads == 0 && worthwhile > 1) threads = usable_cores();
  if (threads > worthwhile) threads = worthwhile;
  if (threads > MOST_THREADS) threads = MOST_THREADS;

  shared_steps shared = {0, steps, run, work};
  pthread_t helpers[MOST_THREADS];
  uint64_t started = 0;
  while (started + 1 < threads && pthread_create(&helpers[started], NULL, take_steps, &shared) == 0) started++;
  take_steps(&shared);
  while (started > 0) pthread_join(helpers[--started], NULL);
}
