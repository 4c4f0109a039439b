/* Computes the table that an input must give, serially. For a selection it inserts each row into its cell's sorted
 * list. It calls nothing of Packmin's: it ranks rows with C's own comparisons, and lays words out from the documented
 * format. */
#include <fenv.h>
#include <math.h>
#include <string.h>

#include "lib/stress/device.h"
#include "lib/stress/input.h"
#include "lib/stress/random.h"
#include "lib/stress/types.h"

typedef struct {
  uint64_t bits;
  int64_t row;
} entry;

static int is_nan(pkm_type type, uint64_t bits) { return is_float(type) && isnan(as_double(type, bits)); }

static int is_below(pkm_type type, uint64_t a, uint64_t b) {
  if (is_float(type)) return as_double(type, a) < as_double(type, b);
  return is_signed(type) ? as_signed(type, a) < as_signed(type, b) : a < b;
}

/* Rows arrive in rising order, so a tie goes to the earlier one. */
static inline int later_wins(pkm_type type, int op, uint64_t later, uint64_t earlier) {
  if (op == PKM_FIRST || op == PKM_LAST) return op == PKM_LAST;
  if (is_nan(type, later)) return !is_nan(type, earlier);
  return op & PKM_MAX ? is_below(type, earlier, later) : is_below(type, later, earlier);
}

/* The rank of a later row: how many of the `count` kept rows beat it. Most lose to the last, so that is tried first. */
static inline uint64_t rank_among(pkm_type type, int op, uint64_t later, const entry *kept, uint64_t count) {
  uint64_t ahead = 0;
  for (uint64_t tried = count - 1; ahead < count; tried = (ahead + count) / 2) {
    if (later_wins(type, op, later, kept[tried].bits)) {
      count = tried;
    } else {
      ahead = tried + 1;
    }
  }
  return ahead;
}

static uint64_t key_of(pkm_type type, int op, uint64_t bits) {
  uint64_t sign = sign_bit(type);
  uint64_t ones = sign | (sign - 1);
  if (is_nan(type, bits)) return 0;
  if (is_float(type) && bits == sign) bits = 0;
  if (is_float(type)) bits ^= bits & sign ? ones : sign;
  if (is_signed(type)) bits ^= sign;
  return op & PKM_MAX ? ones - bits : bits;
}

void stress_write_word(const stress_round *round, void *words, uint64_t slot, uint64_t bits, int64_t row) {
  int op = round->tested->subject.op;
  int by_row = op == PKM_FIRST || op == PKM_LAST;
  __uint128_t payload = by_row ? bits : key_of(round->type, op, bits);
  __uint128_t row_field = (uint64_t)row;
  __uint128_t word;
  if (round->tested->subject.wide) {
    if (value_bytes(round->type) == 4) payload <<= 32;
    if (op == PKM_LAST) row_field = INT64_MAX - (row_field + 1);
    word = by_row ? row_field << 65 | payload << 1 | 1 : payload << 64 | row_field << 1 | 1;
  } else {
    if (op == PKM_LAST) row_field = UINT32_MAX - (row_field + 1);
    word = by_row ? row_field << 32 | payload : payload << 32 | row_field;
  }
  if (row < 0) word = ~(__uint128_t)0;
  memcpy((char *)words + slot * word_bytes(round), &word, word_bytes(round));
}

void stress_select_serially(const stress_round *round, const stress_input *input, void *words, uint32_t *cell_rows) {
  pkm_type type = round->type;
  int op = round->tested->subject.op;
  uint64_t n = round->n;
  entry *best = stress_cpu.allocate(input->cells * n * sizeof *best);
  memset(best, 0xFF, input->cells * n * sizeof *best);
  memset(cell_rows, 0, input->cells * sizeof *cell_rows);
  for (uint32_t i = 0; i < input->rows; i++) {
    uint64_t bits = value_at(type, input->value, i);
    if (is_nan(type, bits) && !(op & PKM_PROPAGATE_NAN)) continue;
    entry *kept = best + input->cell[i] * n;
    uint64_t count = at_most(cell_rows[input->cell[i]]++, n);
    uint64_t rank = rank_among(type, op, bits, kept, count);
    if (rank == n) continue;
    memmove(kept + rank + 1, kept + rank, (at_most(count, n - 1) - rank) * sizeof *kept);
    kept[rank] = (entry){bits, (int64_t)(input->first_row + i)};
  }
  for (uint64_t slot = 0; slot < input->cells * n; slot++) {
    stress_write_word(round, words, slot, best[slot].bits, best[slot].row);
  }
  stress_cpu.release(best);
}

void stress_oracle(const stress_round *round, const stress_input *input, void *words, uint32_t *cell_rows) {
  /* A program that was linked with -ffast-math would take denormals for zero. */
  fenv_t callers;
  (void)fegetenv(&callers);
  (void)fesetenv(FE_DFL_ENV);
  if (accumulates(round->tested)) {
    stress_sum_serially(round, input, words, cell_rows);
  } else {
    stress_select_serially(round, input, words, cell_rows);
  }
  (void)fesetenv(&callers);
}
