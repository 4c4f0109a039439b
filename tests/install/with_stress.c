/* A user's reduction under the installed stress tester. It forgets every row whose value is negative. */
#include <packmin/stress.h>

static void reduce(const pkm_stress_batch *batch) {
  const int *values = batch->value;
  for (uint64_t i = 0; i < batch->count; i++) {
    if (values[i] >= 0) pkm_argmin_i32((uint64_t *)batch->table + batch->cell[i], values[i], (unsigned)batch->row[i]);
  }
}

int main(int argc, char **argv) {
  pkm_stress_subject subject = {sizeof subject, PKM_CPU, PKM_I32, PKM_MIN, .reduce = reduce};
  return pkm_stress_main(&subject, argc, argv);
}
