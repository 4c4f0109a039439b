/* Generates test rows from a seed: each row's cell and value, by the distributions that its round chose. */
#include "lib/stress/input.h"

#include "lib/stress/device.h"
#include "lib/stress/random.h"
#include "lib/stress/types.h"

/* Magnitudes, of 32 and 64 bits. As floats: zero, the least and greatest denormal and normal, infinity, and a
 * signalling, a quiet and an all-ones NaN. With either sign, the integers include both extremes, 0, 1 and -1. */
static const uint64_t specials[2][9] = {
    {0, 1, 0x007FFFFF, 0x00800000, 0x7F7FFFFF, 0x7F800000, 0x7F800001, 0x7FC00000, 0x7FFFFFFF},
    {0, 1, 0x000FFFFFFFFFFFFF, 0x0010000000000000, 0x7FEFFFFFFFFFFFFF, 0x7FF0000000000000, 0x7FF0000000000001,
     0x7FF8000000000000, 0x7FFFFFFFFFFFFFFF},
};

/* One input uses at most six of the special values, or the same infinity would win every cell. */
static uint64_t special_value(uint64_t *state, pkm_type type, uint64_t choice) {
  uint64_t pick = mix(choice, draw_below(state, 1 + choice % 6));
  uint64_t magnitude = specials[value_bytes(type) == 8][pick % LENGTH(specials[0])];
  return one_in(state, 2) ? magnitude | sign_bit(type) : magnitude;
}

/* Any bits, but floats are made normal, so that code which mishandles NaN fails only under the `specials` pattern. */
static uint64_t ordinary_value(pkm_type type, uint64_t bits) {
  uint64_t exponent_top = sign_bit(type) >> 1;
  uint64_t exponent_low = specials[value_bytes(type) == 8][3];
  if (!is_float(type)) return bits;
  return bits & exponent_top ? bits & ~exponent_low : bits | exponent_low;
}

/* A value that rises with `step`. Its top bit flips where `step` crosses zero, which exposes a wrong signedness. */
static uint64_t value_of_step(pkm_type type, int64_t step) {
  any_value value = {is_signed(type) ? (uint64_t)step : (uint64_t)step + sign_bit(type)};
  if (type == PKM_F32) value.f32 = (float)step;
  if (type == PKM_F64) value.f64 = (double)step;
  return value.bits;
}

/* Row i's value. `choice` is a random number that all of the input's rows share. */
static uint64_t value_of(uint64_t *state, const stress_round *round, uint64_t choice, uint32_t i) {
  int64_t middle = round->rows / 2;
  switch (round->values) {
    case RANDOM_VALUES: return ordinary_value(round->type, draw(state));
    case CLOSE_VALUES: return value_of_step(round->type, draw_below(state, round->rows) - middle);
    case FEW_VALUES: return value_of_step(round->type, (int64_t)draw_below(state, 2 + choice % 7) - 2);
    case EQUAL_VALUES: return ordinary_value(round->type, choice);
    case IMPROVING_VALUES:
      return value_of_step(round->type, round->tested->subject.op & PKM_MAX ? i - middle : middle - i);
    default: return special_value(state, round->type, choice);
  }
}

/* The exponents of a sum's values. */
typedef struct {
  uint32_t top; /* the highest field, whose values' last place is the top bit of a digit, as docs/contract.md has it */
  uint32_t width; /* of spread values */
  uint32_t odds;  /* against an outlier or a special value */
  uint64_t choice;
} addend_range;

/* Most inputs are near 1, where a variance neither overflows nor vanishes. */
static addend_range draw_range(const stress_round *round, uint64_t choice) {
  uint32_t digits = (top_exponent(round->type) + 1) / 32;
  addend_range range = {.choice = choice};
  uint32_t digit = one_in(&choice, 4) ? 1 + draw_below(&choice, digits - 2) : digits / 2;
  range.top = 32 * digit + (round->type == PKM_F32 ? 2 : 31);
  range.width = draw_scale(&choice, 16, 2ULL * top_exponent(round->type));
  range.odds = draw_scale(&choice, 2, at_least(round->rows / 4, 2));
  return range;
}

/* A random float whose exponent field is one of the `width` that end at `top`, less any that no finite float has. */
static uint64_t float_below(uint64_t *state, pkm_type type, uint32_t top, uint32_t width) {
  top = (uint32_t)at_most(top, top_exponent(type) - 1);
  uint64_t exponent = top - draw_below(state, at_most(width, top + 1));
  uint64_t kept = sign_bit(type) | ((1ULL << fraction_bits(type)) - 1);
  return (draw(state) & kept) | exponent << fraction_bits(type);
}

/* As large as a digit takes, and mostly of one sign: a word overflows after some 330 f32 or 2,700 f64 values. */
static uint64_t carrying_value(uint64_t *state, pkm_type type, const addend_range *range) {
  uint64_t sign = (range->choice & 1) == (uint64_t)one_in(state, 16) ? sign_bit(type) : 0;
  if (!is_float(type)) return (sign_bit(type) - 1 - draw_below(state, 256)) ^ (sign ? ~0ULL : 0);
  return (float_below(state, type, range->top, 1) & ~sign_bit(type)) | 1ULL << (fraction_bits(type) - 1) | sign;
}

static uint64_t addend_of(uint64_t *state, const stress_round *round, const addend_range *range) {
  pkm_type type = round->type;
  /* A zero sets its cell's flags in a way of its own, which shows only where the cell has no other value. */
  if (round->distribution == FEW_ROWS_PER_CELL && one_in(state, 4)) return 0;
  if (round->values == CARRYING_VALUES) return carrying_value(state, type, range);
  if (round->values == SPECIAL_VALUES && one_in(state, range->odds)) return special_value(state, type, range->choice);
  if (!is_float(type)) return draw(state) >> (round->values == SPREAD_VALUES ? draw_below(state, 64) : 0);
  if (round->values == SPREAD_VALUES) return float_below(state, type, range->top + range->width / 2, range->width);
  /* Outliers miss the digits that a sample of the rows suggests. */
  if (round->values == OUTLYING_VALUES && one_in(state, range->odds)) return float_below(state, type, ~0U, ~0U);
  return float_below(state, type, range->top + (uint32_t)(range->choice >> 59), 8);
}

/* Gives nearly half of the rows their negations, later in the same cells, and makes the rest small. A total then shows
 * any one row that was lost or repeated, which its rounding might otherwise hide. */
static void cancel(uint64_t *state, pkm_type type, const addend_range *range, stress_input *input) {
  uint32_t pairs = input->rows / 2 - input->rows / 32;
  for (uint32_t i = 0; i < pairs; i++) {
    uint64_t bits = value_at(type, input->value, i);
    input->cell[pairs + i] = input->cell[i];
    set_value(type, input->value, pairs + i, is_float(type) ? bits ^ sign_bit(type) : 0 - bits);
  }
  for (uint32_t i = 2 * pairs; i < input->rows; i++) {
    set_value(type, input->value, i, is_float(type) ? float_below(state, type, range->top - 24, 8) : i % 256);
  }
}

/* A cell's rows lie `span` apart, so that they race in one warp, in neighbouring blocks or across CPU threads. */
static uint32_t duel_cell(const stress_round *round, uint64_t choice, uint32_t i) {
  uint64_t span = one_in(&choice, 2) ? round->cells : draw_scale(&choice, 1, round->cells);
  uint64_t depth = at_least(round->rows / round->cells, 1);
  return (uint32_t)((i / (span * depth) * span + i % span) % round->cells);
}

/* Some of the rows, or most, go to a few cells. Those are neighbours, or a power of two apart, so that they crowd
 * whichever block owns them, however the cells are shared out. */
static uint32_t crowded_cell(uint64_t *state, const stress_round *round, uint64_t choice) {
  if (draw_below(state, 8) > choice % 7) return draw_below(state, round->cells);
  uint64_t member = draw_below(state, 1U << (choice >> 8) % 10);
  return (uint32_t)(((choice >> 32) + (member << (choice >> 16) % 4 * 7 / 2)) % round->cells);
}

static uint32_t cell_of(uint64_t *state, const stress_round *round, uint64_t choice, uint32_t i) {
  uint64_t of_warp = choice + i / 32;
  switch (round->distribution) {
    case ANY_CELL: return draw_below(state, round->cells);
    case ONE_CELL: return draw_below(&choice, round->cells);
    case CELL_PER_WARP: return draw_below(&of_warp, round->cells);
    case ZIPF_CELLS: return draw_scale(state, 1, round->cells) - 1;
    case RUNS: return (uint32_t)(mix(choice, i / (2 + (choice >> 32) % (4U << choice % 14))) % round->cells);
    case CROWDED_CELLS: return crowded_cell(state, round, choice);
    default: return duel_cell(round, choice, i);
  }
}

stress_input stress_new_input(pkm_type type, uint32_t rows, uint32_t cells, uint64_t first_row) {
  return (stress_input){rows, cells, first_row, stress_cpu.allocate(rows * sizeof(uint32_t)),
                        stress_cpu.allocate((size_t)rows * value_bytes(type))};
}

stress_input stress_draw_input(const stress_round *round) {
  stress_input input = stress_new_input(round->type, round->rows, round->cells, round->first_row);
  uint64_t state = mix(round->seed, round->rows);
  uint64_t value_choice = draw(&state);
  uint64_t cell_choice = draw(&state);
  int is_sum = accumulates(round->tested);
  addend_range range = draw_range(round, value_choice);
  for (uint32_t i = 0; i < input.rows; i++) {
    input.cell[i] = cell_of(&state, round, cell_choice, i);
    uint64_t bits = is_sum ? addend_of(&state, round, &range) : value_of(&state, round, value_choice, i);
    set_value(round->type, input.value, i, bits);
  }
  if (round->cancels) cancel(&state, round->type, &range, &input);
  return input;
}

void stress_free_input(stress_input *input) {
  stress_cpu.release(input->cell);
  stress_cpu.release(input->value);
}
