/* Times contenders on the GPU's clock, and checks every result that it times. */
#include "bench/harness/timing.h"

#include <math.h>
#include <stdlib.h>

static double time_once(const timing_method *method, job_function *run, const bench_job *job) {
  static cudaEvent_t start;
  static cudaEvent_t stop;
  if (!start) MUST(cudaEventCreate(&start));
  if (!stop) MUST(cudaEventCreate(&stop));
  if (method->cold_cache) {
    evict_cache(job);
  } else {
    MUST(cudaDeviceSynchronize());
  }
  MUST(cudaEventRecord(start, 0));
  int ran = run(job);
  MUST(cudaEventRecord(stop, 0));
  MUST(cudaEventSynchronize(stop));
  float ms;
  MUST(cudaEventElapsedTime(&ms, start, stop));
  return ran > 0 ? ms : (double)ran;
}

/* So that a contender cannot pass on the outputs of the one before. With a warm cache the values are left alone, as
 * writing them would push more of the input out of L2. */
static void spoil_outputs(const contest *shared) {
  const bench_job *job = &shared->job;
  MUST(cudaMemsetAsync(job->report, 0, sizeof *job->report, 0));
  if (job->out_positions) MUST(cudaMemsetAsync(job->out_positions, 0x55, job->slots * sizeof(int64_t), 0));
  if (job->out_positions && !shared->suite->method.cold_cache) return;
  MUST(cudaMemsetAsync(job->out_values, 0x55, job->out_bytes, 0));
}

static int is_right(contest *shared, const contender *who) {
  /* A digest is quicker than the full check of winners, but not than that of sums. */
  if (who->may_vary || shared->job.is_sum) return shared->suite->is_right(&shared->job, who->may_vary);
  if (shared->digest) return outputs_digest(&shared->job) == shared->digest;
  if (!shared->suite->is_right(&shared->job, 0)) return 0;
  shared->digest = outputs_digest(&shared->job);
  return 1;
}

static int rising(const void *a, const void *b) {
  return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

/* Sorts the numbers. Of two in the middle, it gives the lower: of only two calls, the first may have loaded code. */
static double median(double *numbers, size_t count) {
  qsort(numbers, count, sizeof *numbers, rising);
  return numbers[(count - 1) / 2];
}

static double time_and_check(contest *shared, const contender *who, int *wrong) {
  int has_outputs = who->run != move_bytes;
  if (has_outputs) spoil_outputs(shared);
  double ms = time_once(&shared->suite->method, who->run, &shared->job);
  if (has_outputs && ms > 0) *wrong |= !is_right(shared, who);
  return ms;
}

timing time_contender(contest *shared, const contender *who) {
  const timing_method *method = &shared->suite->method;
  timing out = {0, shared->job.rows, 0};
  double times[method->most_repeats];
  double spent = 0;
  size_t count = 0;
  do {
    out.ms = time_and_check(shared, who, &out.wrong);
    if (out.ms <= 0) return out;
    spent += times[count++] = out.ms;
  } while (count < 2 || (count < method->most_repeats && times[1] < method->slow_ms &&
                         (count % 2 == 0 || spent < method->budget_ms)));
  out.ms = median(times, count);
  return out;
}

timing time_on_prefixes(contest *shared, const contender *who, double enough_ms) {
  const timing_method *method = &shared->suite->method;
  bench_job prefix = shared->job;
  double last_ms = 0;
  for (prefix.rows = method->first_prefix; prefix.rows < shared->job.rows / 2; prefix.rows *= 4) {
    double ms = time_once(method, who->run, &prefix);
    /* A call that is slower than its rows explain may have been loading code or growing a pool. */
    if (ms > enough_ms && ms > 4.5 * last_ms) ms = time_once(method, who->run, &prefix);
    if (ms < 0) return (timing){ms, prefix.rows, 0};
    if (ms > enough_ms) return (timing){ms, prefix.rows, !shared->suite->is_right(&prefix, who->may_vary)};
    last_ms = ms;
  }
  return time_contender(shared, who);
}

/* The baseline goes second, so that the other build's first call cannot pass on a table that it left behind. */
static void time_pair(contest *shared, const contender *who, const library *baseline, comparison *out) {
  const library *own = shared->job.library;
  out->ms = time_and_check(shared, who, &out->wrong);
  shared->job.library = baseline;
  out->baseline_ms = time_and_check(shared, who, &out->wrong);
  shared->job.library = own;
}

comparison compare_builds(contest *shared, const contender *who, const library *baseline) {
  enum { MOST_PAIRS = 401 };
  /* Each round starts afresh, and stops at an odd count of pairs, between its least and most, once past its budget. */
  static const struct {
    size_t least_pairs, most_pairs;
    double budget_ms;
  } rounds[] = {{3, 15, 8}, {7, 75, 30}, {15, MOST_PAIRS, 100}};
  /* Below the limit, so that a slowdown near it does not pass on one lucky round. */
  const double suspect_ratio = 1.02;

  comparison out = {0};
  time_pair(shared, who, baseline, &out); /* to warm both up, and for the full check */
  if (out.ms <= 0 || out.baseline_ms <= 0) return (comparison){.ms = fmin(out.ms, out.baseline_ms)};
  for (size_t r = 0; r < COUNT_OF(rounds) && (r == 0 || out.ratio > suspect_ratio); r++) {
    double times[MOST_PAIRS];
    double baseline_times[MOST_PAIRS];
    double ratios[MOST_PAIRS];
    double spent = 0;
    size_t count = 0;
    while (count < rounds[r].least_pairs || count % 2 == 0 ||
           (count < rounds[r].most_pairs && spent < rounds[r].budget_ms)) {
      time_pair(shared, who, baseline, &out);
      spent += times[count] = out.ms;
      spent += baseline_times[count] = out.baseline_ms;
      ratios[count++] = out.ms / out.baseline_ms;
    }
    out = (comparison){median(times, count), median(baseline_times, count), median(ratios, count), out.wrong};
  }
  return out;
}
