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

uint64_t pkmi_most_threads(uint64_t threads) {
  cpu_set_t cores;
  if (threads) return threads;
  return sched_getaffinity(0, sizeof cores, &cores) == 0 ? (uint64_t)CPU_COUNT(&cores) : MOST_THREADS;
}

void pkmi_on_threads(uint64_t threads, uint64_t steps, pkmi_step_fn *run, const void *work) {
  if (threads > MOST_THREADS) threads = MOST_THREADS;
  shared_steps shared = {0, steps, run, work};
  pthread_t helpers[MOST_THREADS];
  uint64_t started = 0;
  while (started + 1 < threads && pthread_create(&helpers[started], NULL, take_steps, &shared) == 0) started++;
  take_steps(&shared);
  while (started > 0) pthread_join(helpers[--started], NULL);
}

void pkmi_in_parallel(uint64_t threads, uint64_t steps, pkmi_step_fn *run, const void *work) {
  uint64_t worthwhile = steps / STEPS_TO_REPAY_A_THREAD;
  threads = worthwhile > 1 ? pkmi_most_threads(threads) : 1;
  pkmi_on_threads(threads < worthwhile ? threads : worthwhile, steps, run, work);
}
