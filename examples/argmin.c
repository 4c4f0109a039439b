/* A whole argmin through the C library: the lowest value in each of three groups, and its row. */
#include <packmin/reduce.h>
#include <stdio.h>

int main(void) {
  const int32_t group[] = {0, 2, 0, 2};
  const float value[] = {3.5F, 7, 1.25F, 7};
  pkm_word words[3];
  float best[3];
  int64_t rows[3];
  pkm_error error;
  pkm_table table = {.size = sizeof table, .words = words, .cells = 3, .type = PKM_F32, .op = PKM_MIN};
  pkm_batch batch = {.size = sizeof batch, .rows = 4, .values = value};
  if (pkm_clear(NULL, &table, &error) || pkm_scatter(NULL, &table, &batch, (pkm_column){group, PKM_I32}, &error) ||
      pkm_decode(NULL, &table, NULL, best, rows, &error)) {
    (void)fprintf(stderr, "%s\n", error.message);
    return 1;
  }
  for (int i = 0; i < 3; i++) printf("group %d: %g in row %d\n", i, best[i], (int)rows[i]);
  return 0;
}
