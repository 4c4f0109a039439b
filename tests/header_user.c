/* A user's translation unit, for each compiler to compile without a warning. */
#include <packmin.h>

#include "tests/header_row.h"

#ifdef __cplusplus
template<class Item, int AT> PKMI_INLINE Item *item(void *items) { return (Item *)items + AT; }

template<class Offer> PKMI_INLINE void offer_by(Offer offer, pkm_word *slot) { offer(slot, 1); }

template<class... Arguments> PKMI_INLINE void forward_to_offer(Arguments... arguments) {
  pkm_offer(static_cast<Arguments>(arguments)...);
}

/* A user's own overload. */
PKMI_INLINE void pkm_offer_cas(unsigned long *slot, pkm_word word) { pkm_offer_cas((pkm_word *)slot, word); }
#endif

/* Slots are uint64_t here. The macros that allow it must leave the functions as usable as they were. */
PKMI_INLINE void use_uint64(unsigned long *slots, const unsigned long *others, pkm_lock *lock) {
  pkm_offer(slots, pkm_load(others));
  pkm_offer_cas(slots, pkm_load(slots));
  pkm_offer_warp(slots, pkm_fetch_offer(slots + 1, 1));
  pkm_offer_n(slots, 2, pkm_try_offer_n(slots, 2, lock, 1, 0));
  pkm_argmin_f32(slots, 1, (unsigned)pkm_improve_argmax_f32(slots, 1, 2));
  pkm_argmax_u32(slots, 1, (unsigned)pkm_improve_argmin_u32(slots, 1, 2));
#ifdef __cplusplus
  ::pkm_offer(item<unsigned long, 1>(slots), pkm_load(item<const pkm_word, 0>(slots)));
  forward_to_offer(slots, (pkm_word)sizeof(decltype(pkm_load(nullptr))));
  offer_by(pkm_offer, item<pkm_word, 0>(slots));
#endif
}

#ifdef __CUDACC__
__global__
#endif
    void use_header(header_job job, void *words, pkm_lock *locks, double *out, pkm_sum_f32 *singles,
                    pkm_sum_f64 *doubles);

#ifdef __CUDACC__
__global__
#endif
    void use_header(header_job job, void *words, pkm_lock *locks, double *out, pkm_sum_f32 *singles,
                    pkm_sum_f64 *doubles) {
  offer_row(&job, words, locks, job.rows);
  use_uint64((unsigned long *)words, (const unsigned long *)out, locks);
  pkm_word word = pkm_load((const pkm_word *)words);
  pkm_wide wide = pkm_is_empty(word) ? PKM_WIDE_EMPTY : pkm_widen(job.op, word);
  out[0] = (double)pkm_value_f32(job.op, word) + pkm_wide_value_f64(job.op, wide);
  out[1] = (double)(pkm_row(job.op, word) + pkm_wide_row(job.op, wide));
  pkm_add_f32(singles, (float)out[2]);
  pkm_add_f64(doubles, out[3]);
  pkm_merge_sum_f32(singles, singles + 1);
  pkm_merge_sum_f64(doubles, doubles + 1);
  out[4] = (double)pkm_total_f32(singles) + pkm_total_f64(doubles);
}
