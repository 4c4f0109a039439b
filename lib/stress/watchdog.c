/* A thread that reports a hang when a step of the stress test overruns, and the exit for calls that fail. */
#include "lib/stress/watchdog.h"

#include <stdio.h>
#include <string.h>
#include <unistd.h>

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_t thread;
static double limit, step_began;
static char step[STEP_TEXT];
static int stopping;

double stress_now(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}

/* Leaves by _exit, since CUDA's exit handlers would wait for a stuck kernel. */
static void *watch(void *unused) {
  for (int stop = 0; !stop; nanosleep(&(struct timespec){.tv_nsec = 20000000}, NULL)) {
    pthread_mutex_lock(&mutex);
    stop = stopping;
    if (!stop && stress_now() - step_began > limit) {
      (void)dprintf(STDERR_FILENO, "HANG: no result after %g s\n%s", limit, step);
      _exit(STRESS_HANG);
    }
    pthread_mutex_unlock(&mutex);
  }
  return unused;
}

void stress_start_watchdog(double seconds_per_step) {
  limit = seconds_per_step;
  stopping = 0;
  stress_step("  while looking for devices\n");
  thread = stress_start_thread(watch, NULL);
}

void stress_stop_watchdog(void) {
  pthread_mutex_lock(&mutex);
  stopping = 1;
  pthread_mutex_unlock(&mutex);
  pthread_join(thread, NULL);
}

void stress_step(const char *description) {
  pthread_mutex_lock(&mutex);
  (void)snprintf(step, sizeof step, "%s", description);
  step_began = stress_now();
  pthread_mutex_unlock(&mutex);
}

void stress_fail(const char *call, const char *reason) {
  pthread_mutex_lock(&mutex);
  (void)dprintf(STDERR_FILENO, "FAILED: %s: %s\n%s", call, reason, step);
  _exit(STRESS_FAILED);
}

pthread_t stress_start_thread(void *(*body)(void *), void *argument) {
  pthread_t started;
  int error = pthread_create(&started, NULL, body, argument);
  if (error) stress_fail("pthread_create", strerror(error));
  return started;
}
