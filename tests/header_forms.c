#include "tests/header_forms.h"

#include <pthread.h>

enum { THREADS = 4 };

static const pkm_type TYPES[] = {PKM_F32, PKM_I32, PKM_U32, PKM_F64, PKM_I64, PKM_U64};

static size_t place_of(pkm_type type) {
  size_t i = 0;
  while (i < COUNT_OF(TYPES) && TYPES[i] != type) i++;
  return i;
}

int header_has(pkm_type type) { return place_of(type) < COUNT_OF(TYPES); }

typedef struct {
  const header_job *job;
  void *words;
  pkm_lock *locks;
  unsigned first;
} share;

static void *offer_share(void *argument) {
  const share *mine = argument;
  for (uint64_t i = mine->first; i < mine->job->rows; i += THREADS) offer_row(mine->job, mine->words, mine->locks, i);
  return NULL;
}

void *fill_by_header(backend on, const scenario *s, header_form form, int in_shared) {
  header_job job = {form,
                    (header_type)place_of(s->type),
                    s->op,
                    s->n,
                    s->wide,
                    s->cells,
                    s->rows,
                    s->first_row,
                    upload(on, s->index.data, s->rows * sizeof(unsigned)),
                    upload(on, s->values, s->rows * size_of(s->type))};
  size_t bytes = s->cells * s->n * (s->wide ? sizeof(pkm_wide) : sizeof(pkm_word));
  char *words = filled(on, 0xFF, bytes + s->cells * sizeof(pkm_lock));
#ifdef WITH_CUDA
  if (on == ON_GPU) {
    CHECK_EQUAL(launch_header_job(&job, words, bytes, in_shared), 0);
    return download(on, words, bytes);
  }
#endif
  CHECK(!in_shared);
  pthread_t threads[THREADS];
  share shares[THREADS];
  for (unsigned i = 0; i < THREADS; i++) {
    shares[i] = (share){&job, words, (pkm_lock *)(words + bytes), i};
    CHECK_EQUAL(pthread_create(&threads[i], NULL, offer_share, &shares[i]), 0);
  }
  for (unsigned i = 0; i < THREADS; i++) pthread_join(threads[i], NULL);
  return words;
}
