#include "proofs/schedules/calls.h"

#include "proofs/schedules/atomics.h"

/* After the stand-in, which takes the place of one of its files. */
#include <packmin.h>

const int uses_lock_bit = PKMI_WIDE_ACCESS == PKMI_WIDE_LOCK_BIT;

/* No public function looks near, so those calls go one level down. */
static int near_mode(const call *job) {
  return PKMI_NEAR_LOOK | (job->wide ? PKMI_WIDE : PKMI_NARROW) | (job->form == OFFER_CAS ? PKMI_CAS_LOOP : 0);
}

static pkm_wide near_word(const call *job) { return job->wide ? to_wide(job->word) : pkmi_lift((pkm_word)job->word); }

static datum call_near(const call *job) {
  if (job->form == OFFER_N) {
    pkmi_offer_n(near_mode(job), thread_cell, job->n, near_word(job));
  } else {
    pkmi_offer(near_mode(job), thread_cell, near_word(job));
  }
  return 0;
}

static pkm_outcome try_offer(const call *job) {
  pkm_lock *lock = (pkm_lock *)&thread_cell[LOCK];
  if (job->near) return pkmi_try_offer_n(near_mode(job), thread_cell, job->n, lock, near_word(job), job->max_spins);
  if (job->wide) return pkm_wide_try_offer_n((pkm_wide *)thread_cell, job->n, lock, to_wide(job->word), job->max_spins);
  return pkm_try_offer_n(thread_cell, job->n, lock, (pkm_word)job->word, job->max_spins);
}

static datum call_narrow(const call *job, pkm_word *slots, pkm_word word) {
  switch (job->form) {
    case OFFER: pkm_offer(slots, word); return 0;
    case OFFER_CAS: pkm_offer_cas(slots, word); return 0;
    case OFFER_WARP: pkm_offer_warp(slots, word); return 0;
    case OFFER_N: pkm_offer_n(slots, job->n, word); return 0;
    default: return pkm_load(slots);
  }
}

static datum call_wide(const call *job, pkm_wide *slots, pkm_wide word) {
  switch (job->form) {
    case OFFER: pkm_wide_offer(slots, word); return 0;
    case OFFER_CAS: pkm_wide_offer_cas(slots, word); return 0;
    case OFFER_WARP: pkm_wide_offer_warp(slots, word); return 0;
    case OFFER_N: pkm_wide_offer_n(slots, job->n, word); return 0;
    default: return to_datum(pkm_wide_load(slots));
  }
}

datum make_call(const call *job) {
  while (job->form == TRY_OFFER_N || job->form == RETRY_OFFER_N) {
    pkm_outcome outcome = try_offer(job);
    if (outcome != PKM_BUSY || job->form == TRY_OFFER_N) return outcome;
  }
  if (job->near) return call_near(job);
  return job->wide ? call_wide(job, (pkm_wide *)thread_cell, to_wide(job->word))
                   : call_narrow(job, thread_cell, (pkm_word)job->word);
}
