/* Describes a case, which is one reduction under test: a user's, or one way to call Packmin's header or library.
 * Packmin's own cases make up the test matrix. */
#ifndef LIB_STRESS_CASE_H
#define LIB_STRESS_CASE_H

#include <packmin/stress.h>

#ifdef __cplusplus
extern "C" {
#endif

/* What a case calls: a user's code, one of the header's offer functions, or pkm_scatter and pkm_points. */
typedef enum { BY_USER, BY_OFFER, BY_OFFER_CAS, BY_OFFER_WARP, BY_OFFER_N, BY_TRY_OFFER_N, BY_LIBRARY } stress_api;

/* The most shared memory that a block's table and locks may take. Every GPU gives this much with no opt-in. */
enum { SHARED_BYTES = 32 << 10 };

typedef struct {
  char name[64];
  pkm_stress_subject subject; /* if it has no type, each round draws one */
  uint32_t most_n;            /* each round draws n from subject.n to this */
  stress_api api;
  pkm_strategy strategy; /* for BY_LIBRARY */
  int shared;            /* offers go to a table in each block's shared memory first */
  size_t (*workspace_bytes)(const pkm_context *context, const pkm_table *table, uint64_t rows); /* for BY_LIBRARY */
} stress_case;

/* The arguments of Packmin's own cases. A batch's `user` points at one. */
typedef struct {
  stress_api api;
  int shared;
  pkm_table table;
  pkm_context context; /* for BY_TRY_OFFER_N, its workspace holds the locks */
  uint64_t first_row;  /* for the library, whose rows are consecutive and have no `row` array */
  int as_points;
  uint32_t max_spins;
  uint32_t delay_seed;      /* 0 for no delays */
  unsigned long long *busy; /* on the device: counts PKM_BUSY */
} stress_call;

enum { MOST_CASES = 1024 };

/* Writes Packmin's own cases, and returns their number, which is at most MOST_CASES. */
size_t stress_matrix(stress_case *cases);

/* Their `reduce` and `workspace_bytes`. */
void stress_offer_on_cpu(const pkm_stress_batch *batch);
void stress_offer_on_gpu(const pkm_stress_batch *batch);
void stress_call_library(const pkm_stress_batch *batch);
size_t stress_library_workspace(const pkm_context *context, const pkm_table *table, uint64_t rows);

#ifdef __cplusplus
}
#endif

#endif
