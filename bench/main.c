/* The benchmark's entry points: main has the peers that need no Python, and main.py brings the rest to bench_main. */
#include "bench/harness/harness.h"

extern const suite KEYED, SUMS, DENSE;

int bench_main(int argc, char **argv, const contender *more_peers) {
  return run_suites((const suite *[]){&KEYED, &SUMS, &DENSE, NULL}, more_peers, argc, argv);
}

int main(int argc, char **argv) { return bench_main(argc, argv, NULL); }
