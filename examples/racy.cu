// A hand-written argmin with a race, which the stress tester catches, and the same kernel fixed with the header.
//   racy broken --seed 1    exits with 1, and prints the smallest failing input that it found
//   racy fixed --seed 1     exits with 0
#include <packmin/stress.h>
#include <stdio.h>
#include <string.h>

struct Best {
  unsigned value;
  int row;
};

__global__ void __launch_bounds__(1024) broken(pkm_stress_batch b) {
  for (unsigned i = blockIdx.x * blockDim.x + threadIdx.x; i < b.count; i += gridDim.x * blockDim.x) {
    Best *best = (Best *)b.table + b.cell[i];
    unsigned value = ((const unsigned *)b.value)[i];
    // A better value can arrive between these two steps, and then have its row overwritten.
    if (atomicMin(&best->value, value) >= value) best->row = (int)b.row[i];
  }
}

static int64_t read_best(const void *table, uint64_t, uint64_t slot, void *value) {
  *(unsigned *)value = ((const Best *)table)[slot].value;
  return ((const Best *)table)[slot].row;
}

__global__ void __launch_bounds__(1024) fixed(pkm_stress_batch b) {
  for (unsigned i = blockIdx.x * blockDim.x + threadIdx.x; i < b.count; i += gridDim.x * blockDim.x) {
    pkm_argmin_u32((pkm_word *)b.table + b.cell[i], ((const unsigned *)b.value)[i], (unsigned)b.row[i]);
  }
}

int main(int argc, char **argv) {
  pkm_stress_subject subject = {sizeof subject, PKM_CUDA, PKM_U32, PKM_MIN};
  if (argc > 1 && strcmp(argv[1], "broken") == 0) {
    subject.reduce = [](const pkm_stress_batch *b) { broken<<<b->blocks, b->threads>>>(*b); };
    subject.cell_bytes = sizeof(Best);
    subject.read = read_best;
  } else if (argc > 1 && strcmp(argv[1], "fixed") == 0) {
    subject.reduce = [](const pkm_stress_batch *b) { fixed<<<b->blocks, b->threads>>>(*b); };
  } else {
    (void)fprintf(stderr, "usage: racy broken|fixed [the stress tester's flags]\n");
    return 2;
  }
  // The tester prints its first argument in the command that repeats a failure.
  char command[4096];
  (void)snprintf(command, sizeof command, "%s %s", argv[0], argv[1]);
  argv[1] = command;
  return pkm_stress_main(&subject, argc - 1, argv + 1);
}
