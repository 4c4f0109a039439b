/* A checked scatter or points call, and what it does with one row. The GPU and the CPU share this code. */
#ifndef KERNELS_JOB_H
#define KERNELS_JOB_H

#include "kernels/pixel.h"

/* A pkm_report as the library sees it. The row is inverted so that zero is an empty report. */
typedef struct {
  pkmi_u64 count;
  pkmi_u64 inverted_row;
} pkmi_strays;

/* The table and the batch have their defaults filled in. */
typedef struct {
  pkm_table table;
  pkm_batch batch;
  pkm_column index;     /* each row's cell, or its category; of PKM_NO_TYPE for points with no categories */
  pkmi_u64 index_limit; /* one past the last valid index */
  int points;
  int counting; /* table.words is a 64-bit count for each cell, of the words that are not empty */
  pkmi_ruler x, y;
  int cas_loops;       /* never the native min */
  pkm_lock *locks;     /* one for each cell, or NULL for the lock-free strategies */
  pkmi_strays *strays; /* where rows out of range are counted */
} pkmi_job;

#define PKMI_NO_CELL (~0ULL)

PKMI_INLINE int pkmi_table_mode(const pkm_table *table) { return table->wide ? PKMI_WIDE : PKMI_NARROW; }

/* Whether an index that is out of range counts as an error. */
PKMI_INLINE int pkmi_is_stray(const pkmi_job *job, pkmi_u64 index) {
  int negative = pkmi_type_is_signed(job->index.type) && index >= PKMI_SIGN;
  return job->batch.out_of_range == PKM_RAISE || (job->batch.out_of_range == PKM_SKIP_NEGATIVE && !negative);
}

PKMI_INLINE void pkmi_count_strays(pkmi_strays *strays, pkmi_u64 count, pkmi_u64 lowest_row) {
#ifdef __CUDA_ARCH__
  atomicAdd(&strays->count, count);
  atomicMax(&strays->inverted_row, ~lowest_row);
#else
  __atomic_fetch_add(&strays->count, count, __ATOMIC_RELAXED);
  for (pkmi_u64 seen = 0; seen < ~lowest_row;) seen = pkmi_cas_64(&strays->inverted_row, seen, ~lowest_row);
#endif
}

PKMI_INLINE pkmi_u64 pkmi_canvas_cell(const pkmi_job *job, pkmi_u32 x, pkmi_u32 y, pkmi_u64 category) {
  if (x == PKMI_OFF_AXIS || y == PKMI_OFF_AXIS) return PKMI_NO_CELL;
  return ((pkmi_u64)y * job->x.axis.pixels + x) * job->index_limit + category;
}

PKMI_INLINE void pkmi_offer_lock_free(int mode, void *slots, unsigned n, pkm_wide word) {
  if (n == 1) {
    pkmi_offer(mode, slots, word);
  } else {
    pkmi_offer_n(mode, slots, n, word);
  }
}

/* Offers a word to a cell by the job's strategy. A busy lock is tried again: an update is never dropped. */
PKMI_INLINE void pkmi_settle(int mode, const pkmi_job *job, pkmi_u64 cell, pkm_wide word) {
  const unsigned max_spins = 64;
  unsigned n = job->table.n;
  void *slots = pkmi_slot(mode, job->table.words, cell * n);
  if (job->locks) {
    while (pkmi_try_offer_n(mode, slots, n, &job->locks[cell], word, max_spins) == PKM_BUSY) {
    }
  } else {
    pkmi_offer_lock_free(mode | (job->cas_loops ? PKMI_CAS_LOOP : 0), slots, n, word);
  }
}

#endif
