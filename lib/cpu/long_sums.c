/* A thread's sums of f64 as one 128-bit integer for each cell, for values near those of a sample. A row then touches
 * one cache line, where the planes would have it touch two. */
#include <string.h>

#include "lib/cpu/keyed.h"

enum {
  SPAN = 63,        /* positions: a factor is a signed 64-bit power of two */
  ABOVE_SAMPLE = 8, /* of those. A tail toward zero is the commoner, and a sum near the top would soon overflow */
};

void pkmi_open_long_sums(pkmi_long_sums *sums, const pkmi_planes *planes, pkmi_extent sampled) {
  const unsigned infinite = 2047; /* an f64's position is its exponent's field */
  unsigned end = pkmi_or_extent_of_one(PKMI_F64, sampled).highest + 1 + ABOVE_SAMPLE;
  memset(sums, 0, pkmi_long_sums_words(planes->cells) * sizeof(pkmi_u64));
  sums->position = (unsigned)pkmi_larger(pkmi_larger(end, SPAN + 1) - SPAN, 32ULL * planes->window.first);
  sums->strips[infinite + 1] = PKMI_SIGN;
  for (unsigned i = 0; i < 2 * SPAN && sums->position + i / 2 < infinite; i++) {
    pkmi_u64 top = i % 2 * (infinite + 1) + sums->position + i / 2;
    sums->strips[top] = (top ^ 1) << 52;
    sums->limits[top] = ~0ULL;
    sums->factors[top] = (i % 2 ? -1 : 1) * (1LL << i / 2);
  }
}

/* A sum leaves 32 bits in each digit, until the rest is short enough for one word or the window has no more digits. */
int pkmi_spill_long_sums(pkmi_long_sums *sums, const pkmi_planes *planes, pkmi_u64 first, pkmi_u64 end) {
  unsigned shift = sums->position % 32;
  unsigned top = planes->window.first + planes->window.count - 1;
  int fits = 1;
  for (pkmi_u64 cell = first; cell < end; cell++) {
    pkmi_digits to = pkmi_sum_in(planes, cell);
    unsigned k = sums->position / 32;
    fits &= pkmi_add_amount(1, to, k++, (pkmi_u32)((pkmi_u64)sums->sums[cell] << shift));
    __int128_t rest = sums->sums[cell] >> (32 - shift);
    sums->sums[cell] = 0;
    for (; k < top && (__uint128_t)((rest >> 55) + 1) > 1; rest >>= 32)
      fits &= pkmi_add_amount(1, to, k++, (pkmi_u32)rest);
    fits &= rest == (long long)rest && pkmi_add_amount(1, to, k, (pkmi_u64)rest);
  }
  return fits;
}
