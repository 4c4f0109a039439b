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

/* A cell's rows lie `span` apart, so that they race in one warp, in neighbouring blocks or across CPU threads. */
static uint32_t duel_cell(const stress_round *round, uint64_t choice, uint32_t i) {
  uint64_t span = one_in(&choice, 2) ? round->cells : draw_scale(&choice, 1, round->cells);
  uint64_t depth = at_least(round->rows / round->cells, 1);
  return (uint32_t)((i / (span * depth) * span + i % span) % round->cells);
}

static uint32_t cell_of(uint64_t *state, const stress_round *round, uint64_t choice, uint32_t i) {
  uint64_t of_warp = choice + i / 32;
  switch (round->distribution) {
    case ANY_CELL: return draw_below(state, round->cells);
    case ONE_CELL: return draw_below(&choice, round->cells);
    case CELL_PER_WARP: return draw_below(&of_warp, round->cells);
    case ZIPF_CELLS: return draw_scale(state, 1, round->cells) - 1;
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
  for (uint32_t i = 0; i < input.rows; i++) {
    input.cell[i] = cell_of(&state, round, cell_choice, i);
    set_value(round->type, input.value, i, value_of(&state, round, value_choice, i));
  }
  return input;
}

void stress_free_input(stress_input *input) {
  stress_cpu.release(input->cell);
  stress_cpu.release(input->value);
}
