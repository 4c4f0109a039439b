/* The serial oracle. It calls nothing of Packmin's: it ranks rows with C's own comparisons, and lays words out from
 * the documented format. */
#ifndef LIB_STRESS_ORACLE_H
#define LIB_STRESS_ORACLE_H

#include "lib/stress/input.h"

/* Writes the table that `input` must give, and for each cell how many of its rows are not skipped NaNs. */
void stress_oracle(const stress_round *round, const stress_input *input, void *words, uint32_t *cell_rows);

/* Writes one slot of a table: the word of a value in a row, or the empty word if the row is negative. */
void stress_write_word(const stress_round *round, void *words, uint64_t slot, uint64_t bits, int64_t row);

#endif
