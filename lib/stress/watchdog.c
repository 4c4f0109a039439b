/* A thread that reports a hang when a step of the stress test overruns, and the exit for calls that fail. */
#include "lib/stress/watchdog.h"

#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "lib/stress/host.h"

stress_hooks stress_host;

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

/* With the mutex held. It leaves by _exit, since CUDA's exit handlers would wait for a stuck kernel. */
__attribute__((noreturn)) static void give_up(int status, const char *cause) {
  char report[2 * STEP_TEXT];
  (void)snprintf(report, sizeof report, "%s\n%s", cause, step);
  (void)dprintf(STDERR_FILENO, "%s", report); /* first, since whatever is stuck may hold a lock that the host needs */
  if (stress_host.on_fatal) stress_host.on_fatal(report);
  _exit(status);
}

static void *watch(void *unused) {
  for (int stop = 0; !stop; nanosleep(&(struct timespec){.tv_nsec = 20000000}, NULL)) {
    pthread_mutex_lock(&mutex);
    stop = stopping;
    if (!stop && stress_now() - step_began > limit) {
      char cause[64];
      (void)snprintf(cause, sizeof cause, "HANG: no result after %g s", limit);
      give_up(STRESS_HANG, cause);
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
  char cause[STEP_TEXT / 2];
  (void)snprintf(cause, sizeof cause, "FAILED: %s: %s", call, reason);
  pthread_mutex_lock(&mutex);
  give_up(STRESS_FAILED, cause);
}

pthread_t stress_start_thread(void *(*body)(void *), void *argument) {
  pthread_t started;
  int error = pthread_create(&started, NULL, body, argument);
  if (error) stress_fail("pthread_create", strerror(error));
  return started;
}
