/* The plan of a request on the CPU. */
#ifndef LIB_PLAN_CPU_H
#define LIB_PLAN_CPU_H

#include "lib/plan/plan.h"

enum {
  PKMI_CPU_CHUNK = 512, /* rows that a thread reads at once: a chunk's arrays stay in L1 */
  PKMI_MOST_CPU_THREADS = 256,
  PKMI_CPU_OWNERS = 32, /* shares of an exchange, however few the threads: a small share stays in a core's cache */
};

/* How threads keep out of each other's way when they accumulate. An atomic for each row would cost more than all the
 * rest, and a hundred times more in a crowded cell. */
typedef enum {
  PKMI_CPU_COPIES,      /* each thread but the first has its own copy of the planes, in the scratch */
  PKMI_CPU_WHOLE_CELLS, /* by offsets: tiles are moved so that they end where cells do */
  PKMI_CPU_EXCHANGE, /* in rounds: threads sort chunks by the owner of each row's cell, then each owner adds its own */
  PKMI_CPU_TALLIES   /* counts with no scratch: each thread gathers them in a small cache, and empties it by atomics */
} pkmi_cpu_sharing;

/* Threads take tiles of this many rows, in this order. */
typedef struct {
  uint64_t tile_rows;
  pkmi_order order;
  unsigned threads;
  int is_alone; /* one thread takes them all, and so selects without atomics */
  pkmi_cpu_sharing sharing;
  uint64_t copy_words;  /* of all the accumulators' planes */
  uint64_t round_tiles; /* all of them, except in an exchange */
  unsigned long_sums;   /* a bit for each accumulator that has them. Each thread's follow the copies */
  uint64_t long_words;  /* of one thread's */
} pkmi_cpu_plan;

/* In the scratch: see lib/cpu/long_sums.c. */
typedef struct {
  /* For each sign and exponent: the bits to flip to leave the significand, the largest that is taken, and its factor.
   * All zero takes only +0.0. */
  pkmi_u64 strips[4096], limits[4096];
  long long factors[4096];
  unsigned position; /* of the sums' unit */
  __int128_t sums[];
} pkmi_long_sums;

static inline uint64_t pkmi_long_sums_words(uint64_t cells) {
  return sizeof(pkmi_long_sums) / sizeof(pkmi_u64) + 2 * cells;
}

/* A chunk of an exchange, in the scratch. Owner k has the records from starts[k] up to starts[k + 1]. */
typedef struct {
  uint64_t first;
  uint16_t starts[PKMI_CPU_OWNERS + 1];
  uint64_t records[PKMI_CPU_CHUNK]; /* a row's cell * PKMI_CPU_CHUNK + its place in the chunk */
} pkmi_sorted_chunk;

/* The request has rows, and its planes are laid out. `most_threads` is not 0. */
pkmi_cpu_plan pkmi_plan_for_cpu(const pkmi_request *request, uint64_t most_threads, size_t scratch_bytes);

/* Whether a request is too small for a second thread. */
int pkmi_is_small_for_cpu(const pkmi_request *request);

/* The bytes at the start of the workspace that the plan may use. The reducers' one-shot planes need not be placed yet,
 * and `most_threads` may be 0, for any number. */
size_t pkmi_cpu_scratch_bytes(const pkmi_request *request, uint64_t most_threads);

#endif
