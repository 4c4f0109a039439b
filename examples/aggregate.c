/* A count, an exact mean and an argmax of three groups, from one reading of the rows. */
#include <packmin/request.h>
#include <stdio.h>
#include <stdlib.h>

int main(void) {
  const int32_t group[] = {0, 2, 0, 0, 2};
  const float value[] = {1e8F, 7, 3, -1e8F, 8};
  int64_t counts[3];
  float means[3];
  int64_t rows[3];
  pkm_error error;
  pkm_source source = {.size = sizeof source, .rows = 5, .cells = 3, .index = {group, PKM_I32}};
  pkm_result count = {.size = sizeof count, .values = counts};
  pkm_result mean = {.size = sizeof mean, .values = means};
  pkm_result argmax = {.size = sizeof argmax, .rows = rows};
  pkm_reduction wanted[] = {{.size = sizeof *wanted, .op = PKM_COUNT, .result = &count},
                            {.size = sizeof *wanted, .values = {value, PKM_F32}, .op = PKM_MEAN, .result = &mean},
                            {.size = sizeof *wanted, .values = {value, PKM_F32}, .op = PKM_MAX, .result = &argmax}};
  pkm_context cpu = {.size = sizeof cpu};
  pkm_status status = pkm_aggregate_workspace_bytes(&cpu, &source, wanted, 3, &cpu.workspace_bytes, &error);
  if (cpu.workspace_bytes) cpu.workspace = malloc(cpu.workspace_bytes);
  if (status == PKM_OK) status = pkm_aggregate(&cpu, &source, wanted, 3, &error);
  free(cpu.workspace);
  if (status != PKM_OK) {
    (void)fprintf(stderr, "%s\n", error.message);
    return 1;
  }
  for (int i = 0; i < 3; i++)
    printf("group %d: %d rows, mean %g, largest in row %d\n", i, (int)counts[i], means[i], (int)rows[i]);
  return 0;
}
