/* Top-n of each row on the CPU. */
#include <pthread.h>

#include "lib/core/dense_states.h"
#include "lib/cpu/dense.h"
#include "lib/cpu/threads.h"

/* The best words so far, rising. */
typedef struct {
  unsigned count;
  pkm_wide words[PKM_MAX_N + 1]; /* the last is for the word that drops out */
} list;

/* What a word must be below. */
static pkm_wide bound(const list *best, unsigned n) {
  return best->count == 0 || best->count < n ? PKM_WIDE_EMPTY : best->words[best->count - 1];
}

static void insert(list *best, unsigned n, pkm_wide word) {
  unsigned at = best->count;
  for (; at > 0 && pkm_wide_less(word, best->words[at - 1]); at--) best->words[at] = best->words[at - 1];
  best->words[at] = word;
  if (best->count < n) best->count++;
}

PKMI_INLINE void offer_columns(pkm_type type, int plain_op, const pkmi_dense_job *job, uint64_t row, uint64_t begin,
                               uint64_t end, list *best) {
  const char *elements = pkmi_dense_at(job, row, 0);
  int op = plain_op | (job->op & PKM_PROPAGATE_NAN);
  pkm_wide limit = PKM_WIDE_EMPTY;
  for (uint64_t column = begin; column < end; column++) {
    pkm_wide word = pkmi_state_of(PKMI_WIDE_WORDS, type, op, pkmi_element(type, elements, column), column);
    if (!pkm_wide_less(word, limit)) continue;
    insert(best, job->n, word);
    limit = bound(best, job->n);
  }
}

static void find_best(const pkmi_dense_job *job, uint64_t row, uint64_t begin, uint64_t end, list *best) {
  best->count = 0;
  if (pkmi_inverts(job->op)) {
    PKMI_WITH_TYPE(job->type, offer_columns, PKM_MAX, job, row, begin, end, best)
  } else {
    PKMI_WITH_TYPE(job->type, offer_columns, PKM_MIN, job, row, begin, end, best)
  }
}

static void put_list(const pkmi_dense_job *job, uint64_t row, const list *best) {
  for (unsigned slot = 0; slot < job->n; slot++) {
    pkm_wide word = slot < best->count ? best->words[slot] : PKM_WIDE_EMPTY;
    pkmi_put_result(PKMI_WIDE_WORDS, job->type, job, job->totals, row, row * job->n + slot, word);
  }
}

static void top_of_rows(const void *argument, uint64_t step) {
  const pkmi_dense_job *job = argument;
  uint64_t rows = pkmi_rows_in_step(job);
  list best;
  for (uint64_t row = step * rows; row < pkmi_smaller((step + 1) * rows, job->rows); row++) {
    find_best(job, row, 0, job->length, &best);
    put_list(job, row, &best);
  }
}

/* A row that threads share, in parts of `columns`. */
typedef struct {
  const pkmi_dense_job *job;
  uint64_t row, columns;
  list *best;
  pthread_mutex_t *lock;
} shared_row;

static void top_of_part(const void *argument, uint64_t part) {
  const shared_row *shared = argument;
  const pkmi_dense_job *job = shared->job;
  list own;
  find_best(job, shared->row, part * shared->columns, pkmi_smaller((part + 1) * shared->columns, job->length), &own);
  pthread_mutex_lock(shared->lock);
  for (unsigned i = 0; i < own.count && pkm_wide_less(own.words[i], bound(shared->best, job->n)); i++) {
    insert(shared->best, job->n, own.words[i]);
  }
  pthread_mutex_unlock(shared->lock);
}

void pkmi_top_on_cpu(const pkmi_dense_job *job, uint64_t threads) {
  /* Each part starts a list afresh, so there are no more of them than threads can use. */
  const uint64_t most_parts = 1024;
  uint64_t parts = pkmi_smaller(job->length / PKMI_DENSE_STEP, most_parts);
  if (threads == 1 || !pkmi_threads_share_rows(job, parts)) {
    pkmi_in_parallel(threads, pkmi_divide_up(job->rows, pkmi_rows_in_step(job)), top_of_rows, job);
    return;
  }
  pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
  list best;
  shared_row shared = {job, 0, pkmi_divide_up(job->length, parts), &best, &lock};
  for (; shared.row < job->rows; shared.row++) {
    best.count = 0;
    pkmi_in_parallel(threads, parts, top_of_part, &shared);
    put_list(job, shared.row, &best);
  }
}
