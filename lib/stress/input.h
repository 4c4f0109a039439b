/* Holds the rows of one test input, in host memory. Row first_row + i offers value[i] to cell[i]. */
#ifndef LIB_STRESS_INPUT_H
#define LIB_STRESS_INPUT_H

#include "lib/stress/round.h"

typedef struct {
  uint32_t rows, cells;
  uint64_t first_row;
  uint32_t *cell;
  void *value;
} stress_input;

/* With room for `rows` rows, which are not set. */
stress_input stress_new_input(pkm_type type, uint32_t rows, uint32_t cells, uint64_t first_row);

stress_input stress_draw_input(const stress_round *round);

void stress_free_input(stress_input *input);

#endif
