/* The library on a GPU, from plain C: the two highest points in each pixel of a 2 x 1 canvas. */
#include <cuda_runtime_api.h>
#include <packmin/reduce.h>
#include <stdio.h>
#include <stdlib.h>

static void must(cudaError_t error) {
  if (error == cudaSuccess) return;
  (void)fprintf(stderr, "CUDA failed: %s\n", cudaGetErrorString(error));
  exit(1);
}

/* A copy of `host`, or zeros. */
static void *on_gpu(const void *host, size_t bytes) {
  void *data;
  must(cudaMalloc(&data, bytes));
  must(host ? cudaMemcpy(data, host, bytes, cudaMemcpyDefault) : cudaMemset(data, 0, bytes));
  return data;
}

int main(void) {
  const float xs[] = {0.1F, 0.9F, 0.2F, 0.3F};
  const float heights[] = {5, 6, 7, 5};
  pkm_column x = {on_gpu(xs, sizeof xs), PKM_F32};
  pkm_column y = {on_gpu(NULL, sizeof xs), PKM_F32};
  const void *values = on_gpu(heights, sizeof heights);
  int64_t found[4];
  int64_t *rows = on_gpu(NULL, sizeof found);
  pkm_error error;

  pkm_canvas canvas = {.size = sizeof canvas, .x = {0, 1, 2, PKM_LINEAR}, .y = {0, 1, 1, PKM_LINEAR}};
  pkm_table table = {.size = sizeof table, .cells = 2, .type = PKM_F32, .op = PKM_MAX, .n = 2};
  pkm_batch batch = {.size = sizeof batch, .rows = 4, .values = values};
  pkm_context gpu = {.size = sizeof gpu, .device = PKM_CUDA, .report = on_gpu(NULL, sizeof(pkm_report))};
  size_t table_bytes;
  if (pkm_table_bytes(&table, &table_bytes, &error) ||
      pkm_workspace_bytes(&gpu, &table, batch.rows, &gpu.workspace_bytes, &error))
    goto failed;
  table.words = on_gpu(NULL, table_bytes);
  gpu.workspace = on_gpu(NULL, gpu.workspace_bytes);
  if (pkm_clear(&gpu, &table, &error) || pkm_points(&gpu, &table, &batch, &canvas, x, y, &error) ||
      pkm_decode(&gpu, &table, NULL, NULL, rows, &error) || pkm_finish(&gpu, &error))
    goto failed;

  must(cudaMemcpy(found, rows, sizeof found, cudaMemcpyDefault));
  printf("left: rows %d %d; right: rows %d %d\n", (int)found[0], (int)found[1], (int)found[2], (int)found[3]);
  return 0;

failed:
  (void)fprintf(stderr, "%s\n", error.message);
  return 1;
}
