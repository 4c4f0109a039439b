/* Runs a program, or a subject, in a child process: to read what it prints, and because a hang ends the process. */
#ifndef TESTS_STRESS_CHILD_H
#define TESTS_STRESS_CHILD_H

#include <packmin/stress.h>

typedef struct {
  int status;
  char output[1 << 16]; /* stdout and stderr together */
} child;

/* The command is split at spaces. With a subject it goes to pkm_stress_main; without, its first word is a path. The
 * result lasts until the next call. */
const child *run_child(const pkm_stress_subject *subject, const char *command);

#endif
