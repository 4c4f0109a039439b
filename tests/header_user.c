/* A user's translation unit, for each compiler to compile without a warning. */
#include <packmin.h>

#include "tests/header_row.h"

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
