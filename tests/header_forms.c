#include "tests/header_forms.h"

#include <pthread.h>
#include <stdlib.h>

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

static pkm_wide word_of_row(const header_job *job, uint64_t i) {
  return job->wide ? wide_word(job, i) : pkmi_lift(narrow_word(job, i));
}

typedef struct {
  pkm_wide word, previous;
  unsigned cell;
} offer;

static int by_cell_and_falling_word(const void *one, const void *other) {
  const offer *a = one;
  const offer *b = other;
  if (a->cell != b->cell) return a->cell < b->cell ? -1 : 1;
  return pkm_wide_less(a->word, b->word) - pkm_wide_less(b->word, a->word);
}

/* The falls that a cell's offers report make one chain, from the empty word to the least. Any other offer met a word of
 * that chain. `job` is in host memory. */
static void check_falls(const header_job *job) {
  offer *offers = allocate(ON_CPU, job->rows * sizeof *offers);
  for (uint64_t i = 0; i < job->rows; i++) offers[i] = (offer){word_of_row(job, i), job->answers[i], job->index[i]};
  qsort(offers, job->rows, sizeof *offers, by_cell_and_falling_word);
  pkm_wide held = PKM_WIDE_EMPTY;
  for (const offer *own = offers; own < offers + job->rows && !test_has_failed(); own++) {
    if (own > offers && own->cell != own[-1].cell) held = PKM_WIDE_EMPTY;
    if (pkm_wide_less(own->word, own->previous)) {
      CHECK(pkmi_equal(own->previous, held));
      held = own->word;
    } else if (!pkm_wide_is_empty(own->previous)) {
      const offer *met = bsearch(&(offer){own->previous, .cell = own->cell}, offers, job->rows, sizeof *offers,
                                 by_cell_and_falling_word);
      CHECK(met && pkm_wide_less(met->word, met->previous));
    }
  }
}

static void check_improvements(const header_job *job, const void *words) {
  for (uint64_t i = 0; i < job->rows && !test_has_failed(); i++) {
    pkm_wide word = word_of_row(job, i);
    unsigned cell = job->index[i];
    pkm_wide kept = job->wide ? ((const pkm_wide *)words)[cell] : pkmi_lift(((const pkm_word *)words)[cell]);
    if (pkm_wide_is_empty(word) || pkmi_equal(word, kept)) CHECK_EQUAL(job->answers[i].lo, !pkm_wide_is_empty(word));
    CHECK_EQUAL(job->answers[i].hi, 0);
  }
}

static void *with_checked_answers(backend on, const scenario *s, header_job job, void *words) {
  job.index = s->index.data;
  job.values = s->values;
  job.answers = download(on, job.answers, s->rows * sizeof(pkm_wide));
  if (job.form == BY_FETCH) check_falls(&job);
  if (job.form == BY_IMPROVING) check_improvements(&job, words);
  return words;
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
                    upload(on, s->values, s->rows * size_of(s->type)),
                    filled(on, 0, s->rows * sizeof(pkm_wide))};
  size_t bytes = s->cells * s->n * (s->wide ? sizeof(pkm_wide) : sizeof(pkm_word));
  char *words = filled(on, 0xFF, bytes + s->cells * sizeof(pkm_lock));
#ifdef WITH_CUDA
  if (on == ON_GPU) {
    CHECK_EQUAL(launch_header_job(&job, words, bytes, in_shared), 0);
    return with_checked_answers(on, s, job, download(on, words, bytes));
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
  return with_checked_answers(on, s, job, words);
}
