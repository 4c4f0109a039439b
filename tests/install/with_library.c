/* An argmin and a top-n through the library. */
#include <packmin/reduce.h>
#include <stdio.h>

static int best_rows(uint32_t n, int64_t *rows) {
  const float values[] = {3, 1, 2, 1};
  const uint8_t index[4] = {0};
  pkm_word words[3];
  pkm_table table = {.size = sizeof table, .words = words, .cells = 1, .type = PKM_F32, .op = PKM_MIN, .n = n};
  pkm_batch batch = {.size = sizeof batch, .rows = 4, .values = values};
  return pkm_clear(NULL, &table, NULL) || pkm_scatter(NULL, &table, &batch, (pkm_column){index, PKM_U8}, NULL) ||
         pkm_decode(NULL, &table, NULL, NULL, rows, NULL);
}

int main(void) {
  int64_t best;
  int64_t top[3];
  if (pkm_version() != PKM_VERSION || best_rows(1, &best) || best_rows(3, top)) return 1;
  printf("argmin %d, top %d %d %d\n", (int)best, (int)top[0], (int)top[1], (int)top[2]);
  return 0;
}
