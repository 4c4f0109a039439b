/* How the stress tester meets the program that it runs in. By default that is its own: it prints, and ends the process
 * when it cannot go on. */
#ifndef LIB_STRESS_HOST_H
#define LIB_STRESS_HOST_H

#include <stdio.h>

#include "lib/stress/input.h"

typedef struct {
  FILE *text; /* in place of stdout and stderr */
  int stops;  /* any thread may set it, to end the test after this trial */
  void (*on_mismatch)(const stress_round *round, const stress_input *smallest);
  void (*on_fatal)(const char *report); /* never returns. The tester cannot be used again */
} stress_hooks;

extern stress_hooks stress_host;

static inline FILE *stress_out(void) { return stress_host.text ? stress_host.text : stdout; }
static inline FILE *stress_err(void) { return stress_host.text ? stress_host.text : stderr; }

#define STRESS_PRINT(...) ((void)fprintf(stress_out(), __VA_ARGS__))
#define STRESS_COMPLAIN(...) ((void)fprintf(stress_err(), __VA_ARGS__))

static inline int stress_is_stopped(void) { return __atomic_load_n(&stress_host.stops, __ATOMIC_RELAXED); }

#endif
