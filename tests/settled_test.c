/* Under first and last, the CPU offers no more rows once every cell beats them. */
#include "lib/cpu/keyed.h"
#include "tests/support/inputs.h"

static uint64_t offered;

__typeof__(pkmi_select_chunk) real_select __asm__("__real_pkmi_select_chunk"), watch_select
    __asm__("__wrap_pkmi_select_chunk");

void watch_select(const pkmi_source *source, const pkmi_reducer *reducer, const pkmi_cpu_chunk *chunk) {
  __atomic_fetch_add(&offered, chunk->count, __ATOMIC_RELAXED);
  real_select(source, reducer, chunk);
}

/* Rows out of range are still reported. In half the rounds, the last cell has only the row that is read last. */
TEST(Settled, OnlyAFullTableSkipsRows) {
  uint64_t seed = 1;
  for (unsigned round = 0; round < 16; round++) {
    unsigned has_late_cell = round / 8;
    scenario s = {.type = round / 2 % 2 ? PKM_F64 : PKM_F32,
                  .op = round % 2 ? PKM_LAST : PKM_FIRST,
                  .n = round / 4 % 2 ? 3 : 1,
                  .wide = round / 2 % 2,
                  .cells = 100,
                  .rows = round % 3 ? 120001 : 400009,
                  .first_row = 77};
    s.values = make_values(&seed, s.type, s.rows, FALLING);
    s.index = make_index(&seed, PKM_I32, s.rows, s.cells - has_late_cell, UNIFORM);
    add_out_of_range(&seed, s.index, s.rows, s.cells);
    if (has_late_cell) put_bits(PKM_I32, (void *)s.index.data, round % 2 ? 0 : s.rows - 1, s.cells - 1);
    offered = 0;
    check_against_oracle(on, &s);
    CHECK(has_late_cell ? offered == s.rows : offered < s.rows / 2);
    release_to(0);
  }
}
