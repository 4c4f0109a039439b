/* An argmin and a top-n with the header alone. */
#include <packmin.h>
#include <stdio.h>
#include <string.h>

int main(void) {
  const float values[] = {3, 1, 2, 1};
  pkm_word best = PKM_EMPTY;
  pkm_word top[3];
  memset(top, 0xFF, sizeof top);
  for (unsigned row = 0; row < 4; row++) {
    pkm_argmin_f32(&best, values[row], row);
    pkm_offer_n(top, 3, pkm_pack_f32(PKM_MIN, values[row], row));
  }
  printf("argmin %lld, top %lld %lld %lld\n", pkm_row(PKM_MIN, best), pkm_row(PKM_MIN, top[0]),
         pkm_row(PKM_MIN, top[1]), pkm_row(PKM_MIN, top[2]));
  return 0;
}
