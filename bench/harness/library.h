/* A build of Packmin, as the public functions that the suites call, so that one program can time two builds. */
#ifndef BENCH_HARNESS_LIBRARY_H
#define BENCH_HARNESS_LIBRARY_H

#include <packmin/dense.h>

#define EACH_LIBRARY_FUNCTION(X) \
  X(pkm_table_bytes)             \
  X(pkm_workspace_bytes) X(pkm_clear) X(pkm_scatter) X(pkm_points) X(pkm_decode) X(pkm_dense_reduce) X(pkm_dense_scan)

#define POINTER_TO(function) __typeof__(function) *function;
typedef struct library {
  EACH_LIBRARY_FUNCTION(POINTER_TO)
} library;

extern const library LINKED_LIBRARY;

/* Loads a libpackmin.so for good, apart from any other. Exits if it cannot. */
const library *load_library(const char *path);

#endif
