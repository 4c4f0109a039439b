/* Rows of a matrix, on the CPU: each row's two highest scores, and its running minimum, scanned in two parts. */
#include <packmin/dense.h>
#include <stdio.h>

int main(void) {
  const float scores[2][4] = {{3, 9, 2, 9}, {1, 4, 6, 5}};
  float values[2][2];
  int64_t columns[4];
  pkm_error error;

  pkm_matrix matrix = {.size = sizeof matrix, .data = scores, .type = PKM_F32, .rows = 2, .columns = 4};
  pkm_reduce_options top = {.size = sizeof top, .op = PKM_MAX, .n = 2};
  if (pkm_dense_reduce(NULL, &matrix, &top, values, columns, &error)) goto failed;
  for (size_t i = 0; i < 2; i++)
    printf("top of row %zu: columns %d %d\n", i, (int)columns[2 * i], (int)columns[2 * i + 1]);

  float best[2];
  int64_t where[2];
  pkm_matrix half = {.size = sizeof half, .data = scores, .type = PKM_F32, .rows = 2, .columns = 2, .pitch = 4};
  pkm_scan_options left = {.size = sizeof left, .total_values = best, .total_columns = where};
  pkm_scan_options right = {.size = sizeof right, .first_column = 2, .carry_values = best, .carry_columns = where};
  if (pkm_dense_scan(NULL, &half, &left, values, columns, &error)) goto failed;
  half.data = &scores[0][2];
  if (pkm_dense_scan(NULL, &half, &right, values, columns, &error)) goto failed;
  for (size_t i = 0; i < 2; i++)
    printf("least of row %zu: %g in column %d\n", i, values[i][1], (int)columns[2 * i + 1]);
  return 0;

failed:
  (void)fprintf(stderr, "%s\n", error.message);
  return 1;
}
