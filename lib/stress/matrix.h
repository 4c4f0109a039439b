/* The test matrix for Packmin itself: its list of cases, and the functions through which they call Packmin. */
#ifndef LIB_STRESS_MATRIX_H
#define LIB_STRESS_MATRIX_H

#include "lib/stress/case.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Returns how many it wrote, which is at most MOST_CASES. */
size_t stress_matrix(stress_case *cases);

/* The cases' `reduce` and `workspace_bytes`. A batch's `user` is a stress_call. */
void stress_offer_on_cpu(const pkm_stress_batch *batch);
void stress_offer_on_gpu(const pkm_stress_batch *batch);
void stress_call_library(const pkm_stress_batch *batch);
size_t stress_library_workspace(const pkm_context *context, const pkm_table *table, uint64_t rows);

#ifdef __cplusplus
}
#endif

#endif
