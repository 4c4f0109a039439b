/* One row through the header's public functions, as a kernel author would write it. It is compiled for the host and
 * the GPU with fast maths, and by every compiler that the header supports. It needs only <packmin.h>. */
#ifndef TESTS_HEADER_ROW_H
#define TESTS_HEADER_ROW_H

typedef enum { BY_OFFER, BY_CAS, BY_WARP, BY_ONE_LINER, BY_CASCADE, BY_LOCK, FORMS } header_form;

typedef enum { AS_F32, AS_I32, AS_U32, AS_F64, AS_I64, AS_U64 } header_type;

typedef struct {
  header_form form;
  header_type type;
  int op;
  unsigned n, wide;
  unsigned long long cells, rows, first_row;
  const unsigned *index;
  const void *values;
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

#define ONE_LINER(name, word, type, row)                                  \
  (job->op == PKM_MIN ? pkm_argmin_##name((word *)slot, VALUE(type), row) \
                      : pkm_argmax_##name((word *)slot, VALUE(type), row))

PKMI_INLINE void one_liner(const header_job *job, void *slot, unsigned long long i) {
  unsigned long long row = job->first_row + i;
  switch (job->type) {
    case AS_F32: ONE_LINER(f32, pkm_word, float, (unsigned)row); break;
    case AS_I32: ONE_LINER(i32, pkm_word, int, (unsigned)row); break;
    case AS_U32: ONE_LINER(u32, pkm_word, unsigned, (unsigned)row); break;
    case AS_F64: ONE_LINER(f64, pkm_wide, double, row); break;
    case AS_I64: ONE_LINER(i64, pkm_wide, long long, row); break;
    default: ONE_LINER(u64, pkm_wide, unsigned long long, row); break;
  }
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
    if (job->form == BY_CASCADE) pkm_offer_n(slots, job->n, word);
    while (job->form == BY_LOCK && pkm_try_offer_n(slots, job->n, &locks[cell], word, spins) == PKM_BUSY) {
    }
  }
}

#endif
