/* Describes a case, which is one reduction under test: a user's, or one way to call Packmin's header or library.
 * Packmin's own cases make up the test matrix. */
#ifndef LIB_STRESS_CASE_H
#define LIB_STRESS_CASE_H

#include "lib/stress/device.h"

#ifdef __cplusplus
extern "C" {
#endif

/* What a case calls: a user's code, one of the header's functions, or the library. */
typedef enum {
  BY_USER,
  BY_OFFER,
  BY_OFFER_CAS,
  BY_OFFER_WARP,
  BY_OFFER_N,
  BY_TRY_OFFER_N,
  BY_LIBRARY,
  BY_ADD
} stress_api;

/* The most shared memory that a block's table and locks may take. Every GPU gives this much with no opt-in. */
enum { SHARED_BYTES = 32 << 10 };

/* The op of a count that is given no values. */
enum { COUNT_ROWS = PKM_COUNT | 1 << 8 };

enum { MOST_OPS = 3 };

/* The reductions of one call of pkm_aggregate. Each fills a plane of the table, with 64 bits for each cell: a count, an
 * f64, or for PKM_MIN a narrow word. */
typedef struct {
  uint32_t count;
  int ops[MOST_OPS];
  int is_one_shot; /* otherwise the batches go into tables of sums, which are then decoded */
} stress_request;

typedef struct stress_call stress_call;

typedef struct {
  char name[64];
  pkm_stress_subject subject; /* if it has no type, each round draws one */
  uint32_t most_n;            /* each round draws n from subject.n to this */
  stress_api api;
  pkm_strategy strategy; /* for BY_LIBRARY */
  int shared;            /* rows go first to a table in each block's shared memory, or to one for each CPU thread */
  size_t (*workspace_bytes)(const pkm_context *context, const pkm_table *table, uint64_t rows); /* for its selections */
  stress_request request;                                                                       /* for its sums */
  /* If given, they run before a trial's first batch, with all of its values, and after its last. */
  void (*begin)(stress_call *call, const void *values, uint64_t count);
  void (*end)(stress_call *call);
} stress_case;

/* Whether a case is one of the sums, which include the counts, or one of the selections. */
static inline int accumulates(const stress_case *tested) { return tested->subject.op >= PKM_SUM; }

/* Memory on the device that a case allocates as it runs. It lasts for the round. */
typedef struct {
  void *data;
  size_t bytes;
} stress_buffer;

enum { WORKSPACE_BUFFER = MOST_OPS, REPORT_BUFFER, BUFFER_COUNT }; /* after a table of sums for each op */

/* The arguments of Packmin's own cases. A batch's `user` points at one. */
struct stress_call {
  stress_api api;
  int shared;
  pkm_table table;
  pkm_context context; /* for BY_TRY_OFFER_N, its workspace holds the locks */
  uint64_t first_row;  /* for the library, whose rows are consecutive and have no `row` array */
  int as_points;
  uint32_t max_spins;
  uint32_t delay_seed;      /* 0 for no delays */
  unsigned long long *busy; /* on the device: counts PKM_BUSY */

  /* For the library's sums. */
  const stress_device *device;
  stress_request request;
  int fits_digits;              /* the tables have only the digits that pkm_fit_sums gives */
  uint32_t first_digit, digits; /* which are these */
  stress_buffer buffers[BUFFER_COUNT];
};

enum { MOST_CASES = 1024 };

/* Writes Packmin's own cases, and returns their number, which is at most MOST_CASES. */
size_t stress_matrix(stress_case *cases);

/* Their `reduce`, `workspace_bytes`, `begin` and `end`. */
void stress_offer_on_cpu(const pkm_stress_batch *batch);
void stress_offer_on_gpu(const pkm_stress_batch *batch);
void stress_call_library(const pkm_stress_batch *batch);
size_t stress_library_workspace(const pkm_context *context, const pkm_table *table, uint64_t rows);
void stress_add_on_cpu(const pkm_stress_batch *batch);
void stress_add_on_gpu(const pkm_stress_batch *batch);
void stress_aggregate(const pkm_stress_batch *batch);
void stress_begin_sums(stress_call *call, const void *values, uint64_t count);
void stress_end_sums(stress_call *call);

/* One line of pixels, each one unit wide, on which a cell's index is its coordinate. */
pkm_canvas stress_line_of_pixels(uint64_t cells);

#ifdef __cplusplus
}
#endif

#endif
