/* The rows of one test input, in host memory, and the table that they must give. */
#ifndef LIB_STRESS_INPUT_H
#define LIB_STRESS_INPUT_H

#include "lib/stress/round.h"

/* Row first_row + i offers value[i] to cell[i]. */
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

/* The oracle writes the table that `input` must give, and for each cell how many of its rows count. */
void stress_oracle(const stress_round *round, const stress_input *input, void *words, uint32_t *cell_rows);

/* The two oracles that it chooses from, which need the default floating-point environment. */
void stress_select_serially(const stress_round *round, const stress_input *input, void *words, uint32_t *cell_rows);
void stress_sum_serially(const stress_round *round, const stress_input *input, uint64_t *words, uint32_t *cell_rows);

/* Writes one slot of a table: the word of a value in a row, or the empty word if the row is negative. */
void stress_write_word(const stress_round *round, void *words, uint64_t slot, uint64_t bits, int64_t row);

/* A total's bits as the oracle writes them, with one NaN and one zero. */
uint64_t stress_plain_total(pkm_type type, uint64_t bits);

#endif
