/* What source_test.c's reducers record of each value. */
#ifndef TESTS_SOURCE_VISITS_H
#define TESTS_SOURCE_VISITS_H

typedef struct {
  unsigned times, cell;
} visit;

extern visit *visits;

#endif
