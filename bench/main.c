/* The benchmark as a standalone binary, with the peers that need no Python. */
#include "bench/bench.h"

int main(int argc, char **argv) { return bench_main(argc, argv, NULL, 0); }
