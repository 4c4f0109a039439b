#include "bench/measure.h"

enum { MOST_RUNS = 9, BUDGET_MS = 12 };

/* The GPU's own clock, from an idle stream, so the time that the host takes to queue the work counts too. */
static double time_once(contender *run, const bench_job *job) {
  cudaEvent_t start;
  cudaEvent_t stop;
  float ms;
  MUST(cudaEventCreate(&start));
  MUST(cudaEventCreate(&stop));
  MUST(cudaDeviceSynchronize());
  MUST(cudaEventRecord(start, 0));
  int ran = run(job);
  MUST(cudaEventRecord(stop, 0));
  MUST(cudaEventSynchronize(stop));
  MUST(cudaEventElapsedTime(&ms, start, stop));
  MUST(cudaEventDestroy(start));
  MUST(cudaEventDestroy(stop));
  return ran ? ms : 0;
}

static int is_right(const peer *who, const bench_job *job, uint64_t *digest) {
  if (who->ties_may_vary) return outputs_are_right(job, 1);
  if (*digest) return outputs_digest(job) == *digest;
  if (!outputs_are_right(job, 0)) return 0;
  *digest = outputs_digest(job);
  return 1;
}

/* A run of over twice the budget is repeated only once, and the faster counts. With no digest, there is no result to
 * check. */
timing time_contender(const peer *who, const bench_job *job, uint64_t *digest) {
  timing out = {0, job->rows, 0};
  double times[MOST_RUNS];
  double spent = 0;
  size_t runs = 0;
  do {
    if (digest) MUST(cudaMemset(job->out_rows, 0x55, cells_of(job) * job->n * sizeof *job->out_rows));
    spent += times[runs++] = time_once(who->run, job);
    if (spent == 0) return out;
    if (digest) out.wrong |= !is_right(who, job, digest);
  } while (runs < 2 || (runs < MOST_RUNS && times[1] < 2 * BUDGET_MS && (runs % 2 == 0 || spent < BUDGET_MS)));
  out.ms = median(times, runs);
  return out;
}

timing time_floor(const bench_job *job) { return time_contender(&(peer){.run = read_inputs}, job, NULL); }

timing time_cautiously(const peer *who, const bench_job *job, uint64_t *digest, double enough_ms) {
  bench_job prefix = *job;
  for (prefix.rows = 1024; prefix.rows < job->rows / 2; prefix.rows *= 4) {
    /* A slow run may have been loading code or growing a pool, so it takes a second one to stop. */
    double ms = time_once(who->run, &prefix);
    if (ms > enough_ms) ms = time_once(who->run, &prefix);
    if (ms > enough_ms) return (timing){ms, prefix.rows, !outputs_are_right(&prefix, who->ties_may_vary)};
  }
  return time_contender(who, job, digest);
}
