/* An argmin, a top-n and an exact sum through the library. */
#include <packmin/request.h>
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

static int sums_exactly(void) {
  const float values[] = {0x1p24F, 1, 1, -0x1p24F};
  const uint8_t offsets[] = {0, 4};
  uint64_t words[13] = {0};
  float total = 0;
  pkm_source source = {
      .size = sizeof source, .kind = PKM_BY_OFFSETS, .rows = 4, .cells = 1, .offsets = {offsets, PKM_U8}};
  pkm_sums sums = {.size = sizeof sums, .words = words, .cells = 1, .type = PKM_F32, .op = PKM_SUM};
  pkm_reduction add = {.size = sizeof add, .values = {values, PKM_F32}, .sums = &sums};
  pkm_result result = {.size = sizeof result, .values = &total};
  return !pkm_aggregate(NULL, &source, &add, 1, NULL) && !pkm_decode_sums(NULL, &sums, &result, NULL) && total == 2;
}

int main(void) {
  int64_t best;
  int64_t top[3];
  if (pkm_version() != PKM_VERSION || best_rows(1, &best) || best_rows(3, top) || !sums_exactly()) return 1;
  printf("argmin %d, top %d %d %d\n", (int)best, (int)top[0], (int)top[1], (int)top[2]);
  return 0;
}
