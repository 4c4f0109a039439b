/* Calls the shipped <packmin.h> on top of the scheduler's atomics. It is compiled once for each platform and mutant. */
#include "proofs/schedules/calls.h"

#include "proofs/schedules/atomics.h"

/* After atomics.h, whose include guard shuts out the real one. */
#include <packmin.h>

const int uses_lock_bit = PKMI_WIDE_ACCESS == PKMI_WIDE_LOCK_BIT;

/* No public function looks through L1, so those calls use the internal functions, as the library's kernels do. */
static int l1_mode(const call *job) {
  return PKMI_NEAR_LOOK | (job->wide ? PKMI_WIDE : PKMI_NARROW) | (job->kind == OFFER_CAS ? PKMI_CAS_LOOP : 0);
}

static pkm_wide inner_word(const call *job) { return job->wide ? to_wide(job->word) : pkmi_lift((pkm_word)job->word); }

static bits128 call_through_l1(const call *job) {
  if (job->kind == OFFER_N) {
    pkmi_offer_n(l1_mode(job), thread_cell, job->n, inner_word(job));
  } else {
    pkmi_offer(l1_mode(job), thread_cell, inner_word(job));
  }
  return 0;
}

static pkm_outcome try_offer(const call *job) {
  pkm_lock *lock = (pkm_lock *)&thread_cell[LOCK];
  if (job->l1_look) return pkmi_try_offer_n(l1_mode(job), thread_cell, job->n, lock, inner_word(job), job->max_spins);
  if (job->wide) return pkm_wide_try_offer_n((pkm_wide *)thread_cell, job->n, lock, to_wide(job->word), job->max_spins);
  return pkm_try_offer_n(thread_cell, job->n, lock, (pkm_word)job->word, job->max_spins);
}

static bits128 call_narrow(const call *job, pkm_word *slots, pkm_word word) {
  switch (job->kind) {
    case OFFER: pkm_offer(slots, word); return 0;
    case OFFER_CAS: pkm_offer_cas(slots, word); return 0;
    case OFFER_WARP: pkm_offer_warp(slots, word); return 0;
    case FETCH_OFFER: return pkm_fetch_offer(slots, word);
    case OFFER_N: pkm_offer_n(slots, job->n, word); return 0;
    default: return pkm_load(slots);
  }
}

static bits128 call_wide(const call *job, pkm_wide *slots, pkm_wide word) {
  switch (job->kind) {
    case OFFER: pkm_wide_offer(slots, word); return 0;
    case OFFER_CAS: pkm_wide_offer_cas(slots, word); return 0;
    case OFFER_WARP: pkm_wide_offer_warp(slots, word); return 0;
    case FETCH_OFFER: return to_bits128(pkm_wide_fetch_offer(slots, word));
    case OFFER_N: pkm_wide_offer_n(slots, job->n, word); return 0;
    default: return to_bits128(pkm_wide_load(slots));
  }
}

bits128 make_call(const call *job) {
  while (job->kind == TRY_OFFER_N || job->kind == RETRY_OFFER_N) {
    pkm_outcome outcome = try_offer(job);
    if (outcome != PKM_BUSY || job->kind == TRY_OFFER_N) return outcome;
  }
  if (job->l1_look) return call_through_l1(job);
  return job->wide ? call_wide(job, (pkm_wide *)thread_cell, to_wide(job->word))
                   : call_narrow(job, thread_cell, (pkm_word)job->word);
}
