/* Forks a child process for a test, and collects its exit status and output. */
#include "tests/stress/child.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/support/shim.h"

static int be_child(const pkm_stress_subject *subject, const char *command) {
  static char line[1024];
  char *words[32] = {NULL};
  int count = 0;
  (void)snprintf(line, sizeof line, "%s", command);
  for (char *rest = line; rest && count + 1 < (int)COUNT_OF(words);) words[count++] = strsep(&rest, " ");
  return subject ? pkm_stress_main(subject, count, words) : execv(line, words);
}

const child *run_child(const pkm_stress_subject *subject, const char *command) {
  static child result;
  FILE *output = tmpfile();
  (void)fflush(stdout);
  pid_t pid = output ? fork() : -1;
  if (pid < 0) abort();
  if (pid == 0) {
    if (dup2(fileno(output), STDOUT_FILENO) < 0 || dup2(fileno(output), STDERR_FILENO) < 0) abort();
    _exit(be_child(subject, command));
  }
  int status;
  if (waitpid(pid, &status, 0) != pid) abort();
  result.status = WIFEXITED(status) ? WEXITSTATUS(status) : -WTERMSIG(status);
  ssize_t length = pread(fileno(output), result.output, sizeof result.output - 1, 0);
  result.output[length > 0 ? length : 0] = 0;
  (void)fclose(output);
  note("%s\n%.400s", command, result.output);
  return &result;
}
