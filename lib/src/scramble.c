#include "lib/src/scramble.h"

static int coprime(uint64_t a, uint64_t b) {
  while (b) {
    uint64_t rest = a % b;
    a = b;
    b = rest;
  }
  return a == 1;
}

/* Under first and last, the best rows are at one end. Otherwise a stride of count / phi spreads every stretch of steps
 * evenly over the input. */
pkmi_scramble pkmi_scramble_of(int op, uint64_t count) {
  if (pkmi_by_row(op)) return (pkmi_scramble){count, op == PKM_FIRST ? 1 : count - 1};
  uint64_t stride = (uint64_t)((double)count * 0.6180339887498949);
  while (!coprime(count, stride)) stride++;
  return (pkmi_scramble){count, stride};
}

uint64_t pkmi_scrambled(pkmi_scramble order, uint64_t step) {
  return (uint64_t)((__uint128_t)step * order.stride % order.count);
}
