/* Measures how soon the stress tester catches each known bug without delays. An escape is a result, not a failure. */
#include <stdio.h>
#include <string.h>

#include "lib/stress/watchdog.h"
#include "tests/stress/known_bugs.h"

int main(int argc, char **argv) {
  int on_gpu = argc > 1 && strcmp(argv[1], "gpu") == 0;
  if (!on_gpu && (argc < 2 || strcmp(argv[1], "cpu") != 0)) {
    (void)fputs("usage: measure_bugs cpu|gpu [the stress tester's flags, which apply to each bug]\n", stderr);
    return STRESS_REFUSED;
  }
  /* The device stays with the program's name, so that the printed command can be run. */
  static char program[STEP_TEXT / 2];
  (void)snprintf(program, sizeof program, "%s %s", argv[0], argv[1]);
  argv[1] = program;
  for (known_bug bug = 0; bug < BUG_COUNT; bug++) {
    if (stress_known_bug(bug, on_gpu ? PKM_CUDA : PKM_CPU, argc - 1, argv + 1) == STRESS_REFUSED) return STRESS_REFUSED;
  }
  return 0;
}
