/* Puts your own keyed reduction under Packmin's stress patterns, and compares it with a serial oracle.
 *
 * The oracle keeps each cell's n best distinct rows by the rules of <packmin.h>, or under PKM_SUM its exact sum,
 * rounded once. Structs grow as in <packmin/reduce.h>: set `size` to the sizeof, and zero the fields that you do not
 * use.
 */
#ifndef PACKMIN_STRESS_H
#define PACKMIN_STRESS_H

#include <packmin/reduce.h>

#ifdef __cplusplus
extern "C" {
#endif

/* For each i below `count`, offer value[i] and row[i] to cell[i], or add value[i] to it. The table and arrays are on
 * the subject's device. */
typedef struct {
  size_t size;
  void *table;
  uint64_t cells; /* in the table */
  uint64_t count; /* at least 1, and below 2^31 */
  const uint32_t *cell;
  const void *value; /* of the subject's type */
  const uint64_t *row;
  uint32_t blocks, threads; /* a GPU launch shape, with up to 1024 threads; it may be smaller than `count` */
  void *user;               /* the subject's */
} pkm_stress_batch;

typedef struct {
  size_t size;
  pkm_device device;
  pkm_type type; /* PKM_F32, PKM_I32, PKM_U32, PKM_F64, PKM_I64 or PKM_U64; a sum takes the floats */
  int op;        /* as in pkm_table, and so are n and wide; or PKM_SUM, which has neither */
  uint32_t n;
  uint32_t wide;

  /* On the CPU, several threads call it at once on one table. On a GPU, one thread calls it for each batch in turn;
   * it queues work on one stream, and need not wait. */
  void (*reduce)(const pkm_stress_batch *batch);
  void *user;

  /* By default the table is cells x n words, all ones at first. For another layout give its size and `read`; row
   * numbers then stay below 2^31. Both functions see a copy of the table in host memory.
   *
   * A sum's table is all zero at first, and by default an array of pkm_sum_f32 or pkm_sum_f64. With another layout, its
   * op may add | PKM_PROPAGATE_NAN. */
  size_t cell_bytes;
  /* Returns the row in slot `cell * n + rank` and writes its value, or returns -1 if the slot is empty. For a sum,
   * writes the total of cell `slot`, in the subject's type, and returns 0. */
  int64_t (*read)(const void *table, uint64_t cells, uint64_t slot, void *value);
  /* Empties the table, which is all ones, or for a sum all zero, until then. May be NULL. */
  void (*clear)(void *table, uint64_t cells);
} pkm_stress_subject;

/* The body of a main(): takes the flags that --help lists, prints progress, and returns 0 if every result matched, 1
 * on a mismatch, or 2 for a bad flag, a bad subject or a missing GPU. It ends the process itself with status 3 on a
 * hang, and 4 if CUDA or an allocation fails. One call may run at a time. */
PKMI_EXPORT int pkm_stress_main(const pkm_stress_subject *subject, int argc, char **argv);

#ifdef __cplusplus
}
#endif

#ifdef __CUDACC__

/* pkm_stress_main for a kernel that fills Packmin's words, or sums, with one slot in each cell. Its threads must
 * stride over the batch. */
static inline int pkm_stress_kernel(void (*kernel)(pkm_stress_batch), pkm_type type, int op, int argc, char **argv) {
  pkm_stress_subject subject = {};
  subject.size = sizeof subject;
  subject.device = PKM_CUDA;
  subject.type = type;
  subject.op = op;
  subject.user = (void *)kernel;
  /* The tester reports a call that fails. A kernel with many registers cannot have 1024 threads in a block. */
  subject.reduce = [](const pkm_stress_batch *given) {
    pkm_stress_batch batch = *given;
    void *arguments[] = {&batch};
    cudaFuncAttributes limits;
    if (cudaFuncGetAttributes(&limits, batch.user) != cudaSuccess) return;
    if (batch.threads > (uint32_t)limits.maxThreadsPerBlock) batch.threads = (uint32_t)limits.maxThreadsPerBlock;
    (void)cudaLaunchKernel(batch.user, batch.blocks, batch.threads, arguments, 0, cudaStreamLegacy);
  };
  return pkm_stress_main(&subject, argc, argv);
}

#endif

#endif
