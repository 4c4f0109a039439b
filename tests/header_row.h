/* One row through the header's public functions, as a kernel author would write it. It is compiled for the host and
 * the GPU with fast maths, and by every compiler that the header supports. It needs only <packmin.h>. */
#ifndef TESTS_HEADER_ROW_H
#define TESTS_HEADER_ROW_H

typedef enum {
  BY_OFFER,
  BY_CAS,
  BY_WARP,
  BY_ONE_LINER,
  BY_FETCH,
  BY_IMPROVING,
  BY_CASCADE,
  BY_LOCK,
  FORMS
} header_form;

typedef enum { AS_F32, AS_I32, AS_U32, AS_F64, AS_I64, AS_U64 } header_type;

typedef struct {
  header_form form;
  header_type type;
  int op;
  unsigned n, wide;
  unsigned long long cells, rows, first_row;
  const unsigned *index;
  const void *values;
  pkm_wide *answers; /* for each row: the previous word, or what improving said the first time (lo) and the second */
} header_job;

#define VALUE(type) (((const type *)job->values)[i])

PKMI_INLINE pkm_word narrow_word(const header_job *job, unsigned long long i) {
  unsigned row = (unsigned)(job->first_row + i);
  if (job->type == AS_F32) return pkm_pack_f32(job->op, VALUE(float), row);
  return job->type == AS_I32 ? pkm_pack_i32(job->op, VALUE(int), row) : pkm_pack_u32(job->op, VALUE(unsigned), row);
}

PKMI_INLINE pkm_wide wide_word(const header_job *job, unsigned long long i) {
  unsigned long long row = job->first_row + i;
  switch (job->type) {
    case AS_F32: return pkm_wide_pack_f32(job->op, VALUE(float), row);
    case AS_I32: return pkm_wide_pack_i32(job->op, VALUE(int), row);
    case AS_U32: return pkm_wide_pack_u32(job->op, VALUE(unsigned), row);
    case AS_F64: return pkm_wide_pack_f64(job->op, VALUE(double), row);
    case AS_I64: return pkm_wide_pack_i64(job->op, VALUE(long long), row);
    default: return pkm_wide_pack_u64(job->op, VALUE(unsigned long long), row);
  }
}

#define ONE_LINER(verb, name, word, type, row)                                 \
  (job->op == PKM_MIN ? pkm_##verb##min_##name((word *)slot, VALUE(type), row) \
                      : pkm_##verb##max_##name((word *)slot, VALUE(type), row))

#define ONE_LINER_OF_ANY_TYPE(verb)                                                                 \
  (job->type == AS_F32   ? ONE_LINER(verb, f32, pkm_word, float, (unsigned)(job->first_row + i))    \
   : job->type == AS_I32 ? ONE_LINER(verb, i32, unsigned long, int, (unsigned)(job->first_row + i)) \
   : job->type == AS_U32 ? ONE_LINER(verb, u32, pkm_word, unsigned, (unsigned)(job->first_row + i)) \
   : job->type == AS_F64 ? ONE_LINER(verb, f64, pkm_wide, double, job->first_row + i)               \
   : job->type == AS_I64 ? ONE_LINER(verb, i64, pkm_wide, long long, job->first_row + i)            \
                         : ONE_LINER(verb, u64, pkm_wide, unsigned long long, job->first_row + i))

PKMI_INLINE void one_liner(const header_job *job, void *slot, unsigned long long i) { ONE_LINER_OF_ANY_TYPE(arg); }

PKMI_INLINE void improve_twice(const header_job *job, void *slot, unsigned long long i) {
  job->answers[i].lo = (unsigned)ONE_LINER_OF_ANY_TYPE(improve_arg);
  job->answers[i].hi = (unsigned)ONE_LINER_OF_ANY_TYPE(improve_arg);
}

PKMI_INLINE void offer_row(const header_job *job, void *words, pkm_lock *locks, unsigned long long i) {
  unsigned long long cell = job->index[i];
  unsigned spins = (unsigned)i % 3;
  if (job->wide) {
    pkm_wide *slots = (pkm_wide *)words + cell * job->n;
    pkm_wide word = wide_word(job, i);
    if (job->form == BY_OFFER && pkm_wide_less(word, pkm_wide_load(slots))) pkm_wide_offer(slots, word);
    if (job->form == BY_CAS) pkm_wide_offer_cas(slots, word);
    if (job->form == BY_WARP) pkm_wide_offer_warp(slots, word);
    if (job->form == BY_ONE_LINER) one_liner(job, slots, i);
    if (job->form == BY_FETCH) job->answers[i] = pkm_wide_fetch_offer(slots, word);
    if (job->form == BY_IMPROVING) improve_twice(job, slots, i);
    if (job->form == BY_CASCADE) pkm_wide_offer_n(slots, job->n, word);
    while (job->form == BY_LOCK && pkm_wide_try_offer_n(slots, job->n, &locks[cell], word, spins) == PKM_BUSY) {
    }
  } else {
    pkm_word *slots = (pkm_word *)words + cell * job->n;
    pkm_word word = narrow_word(job, i);
    if (job->form == BY_OFFER && word < pkm_load(slots)) pkm_offer(slots, word);
    if (job->form == BY_CAS) pkm_offer_cas(slots, word);
    if (job->form == BY_WARP) pkm_offer_warp(slots, word);
    if (job->form == BY_ONE_LINER) one_liner(job, slots, i);
    if (job->form == BY_FETCH) job->answers[i] = pkmi_lift(pkm_fetch_offer(slots, word));
    if (job->form == BY_IMPROVING) improve_twice(job, slots, i);
    if (job->form == BY_CASCADE) pkm_offer_n(slots, job->n, word);
    while (job->form == BY_LOCK && pkm_try_offer_n(slots, job->n, &locks[cell], word, spins) == PKM_BUSY) {
    }
  }
}

#endif
