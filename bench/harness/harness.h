/* The benchmark's harness. A suite lists its cases and its contenders; the harness times, checks and reports them. */
#ifndef BENCH_HARNESS_HARNESS_H
#define BENCH_HARNESS_HARNESS_H

#include <packmin/dense.h>

#include "bench/harness/job.h"

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

/* The elements of a full-sized case. On a larger one, only Packmin with default options is timed. */
#define FULL_SIZE (1ULL << 28)

/* A build of Packmin, as the public functions that the suites call, so that one program can time two builds. */
#define EACH_LIBRARY_FUNCTION(X) \
  X(pkm_table_bytes)             \
  X(pkm_workspace_bytes) X(pkm_clear) X(pkm_scatter) X(pkm_points) X(pkm_decode) X(pkm_dense_reduce) X(pkm_dense_scan)

/* Release 1.0.0 lacks these, and has NULL for them. */
#define EACH_LATER_FUNCTION(X) X(pkm_aggregate_workspace_bytes) X(pkm_aggregate)

#define POINTER_TO(function) __typeof__(function) *function;
typedef struct library {
  EACH_LIBRARY_FUNCTION(POINTER_TO)
  EACH_LATER_FUNCTION(POINTER_TO)
} library;

extern const library LINKED_LIBRARY;

/* Loads a libpackmin.so for good, apart from any other. Exits if it cannot. */
const library *load_library(const char *path);

/* bridge.py mirrors this. A list of them ends with one that has no name. */
typedef struct {
  const char *name;
  job_function *run;
  job_function *prepare; /* if given, called untimed on each new input; 0 if the contender cannot do the job */
  double patience_ms;    /* a prefix of the rows may take this long, beyond twice Packmin's time for all of them */
  int may_vary;          /* it may give any of the positions that tie, and sums with the rounding errors of any order */
  int is_packmin;        /* it calls the job's library */
} contender;

typedef struct {
  /* Each repeat is queued behind a kernel that empties L2, so the host's time counts only if the GPU runs dry.
   * Otherwise it starts on an idle stream, and the host's time to queue it counts too. */
  int cold_cache;
  uint64_t first_prefix; /* rows, for time_on_prefixes; with 0, slow peers are not stopped */
  unsigned most_repeats;
  double budget_ms; /* repeats end at the first odd count, from 3, that has taken this long in all */
  double slow_ms;   /* or at the second, if that alone takes this long */
} timing_method;

typedef struct {
  const char *name;
  void (*add_cases)(void); /* must not use the GPU */
  void (*make_input)(const bench_job *job);
  int (*is_right)(const bench_job *job, int may_vary);
  const contender *contenders; /* the first is Packmin with default options */
  timing_method method;
} suite;

/* The files of real data that the flags name, or NULL. */
typedef struct {
  const char *cities, *terrain;
} data_paths;

data_paths given_data(void);

/* For add_cases. The harness gives the job its arrays, and names the case "job_name/input_name/size". One that is not
 * usual runs only under --every-case. */
void add_case(const suite *owner, bench_job job, const char *job_name, const char *input_name, int is_usual);

/* The whole benchmark. `suites` ends with NULL, and `more_peers` may be NULL. Returns an exit status. */
int run_suites(const suite *const *suites, const contender *more_peers, int argc, char **argv);

static inline pkm_type type_of(const bench_job *job) {
  return job->value_bytes == 8 ? PKM_F64 : job->value_bytes ? PKM_F32 : PKM_NO_TYPE;
}

/* What a job_function returns after a call of Packmin's. */
static inline int outcome_of(pkm_status status, const pkm_error *error) {
  if (status != PKM_OK) warnx("%s", error->message);
  return status == PKM_OK ? 1 : FAILED;
}

#endif
