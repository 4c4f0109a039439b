/* Reads the flags, and runs each chosen case: beside the floor and the peers, or beside another build of Packmin. */
#include <getopt.h>
#include <math.h>
#include <regex.h>
#include <stdio.h>
#include <stdlib.h>

#include "bench/harness/timing.h"

static const char USAGE[] =
    "usage: bench [--only REGEX] [--no-peers] [--cities FILE] [--json FILE] [--library FILE] [--baseline FILE]\n"
    "  --only REGEX     time the cases whose name matches, as in 'f32-top4-1M/blobs/1000000' or 'top-8/tied/16x'\n"
    "  --no-peers       leave out the peers, and Packmin's lock strategy\n"
    "  --cities FILE    longitude, latitude and population as float32; without it, that input is left out\n"
    "  --json FILE      also write the results there, one JSON object a line\n"
    "  --library FILE   time this libpackmin.so in place of the build that is linked in\n"
    "  --baseline FILE  time only Packmin, in turn with this libpackmin.so, and fail if a case is over 3% slower";

static struct {
  regex_t only;
  int no_peers;
  const char *cities_path;
  FILE *json;
  const library *library, *baseline;
} options = {.library = &LINKED_LIBRARY};

typedef struct {
  char name[80];
  bench_job job;
  const suite *suite;
} bench_case;

static bench_case cases[4096];
static size_t case_count;

static struct {
  unsigned wrong, compared, slower;
  double log_ratios;
} totals;

static void read_options(int argc, char **argv) {
  const struct option known[] = {{"only", required_argument, 0, 'o'},
                                 {"no-peers", no_argument, 0, 'n'},
                                 {"cities", required_argument, 0, 'c'},
                                 {"json", required_argument, 0, 'j'},
                                 {"library", required_argument, 0, 'l'},
                                 {"baseline", required_argument, 0, 'b'},
                                 {0, 0, 0, 0}};
  const char *only = "";
  const char *json = "/dev/null";
  for (int flag; (flag = getopt_long(argc, argv, "", known, NULL)) != -1;) {
    if (flag == 'o') only = optarg;
    if (flag == 'n') options.no_peers = 1;
    if (flag == 'c') options.cities_path = optarg;
    if (flag == 'j') json = optarg;
    if (flag == 'l') options.library = load_library(optarg);
    if (flag == 'b') options.baseline = load_library(optarg);
    if (flag == '?') errx(2, "bad flag\n%s", USAGE);
  }
  if (optind < argc) errx(2, "%s is not a flag\n%s", argv[optind], USAGE);
  if (regcomp(&options.only, only, REG_EXTENDED | REG_NOSUB)) errx(2, "%s is not a regular expression", only);
  options.json = fopen(json, "w");
  if (!options.json) err(2, "%s", json);
}

void add_case(const suite *owner, bench_job job, const char *job_name, const char *input_name) {
  if (case_count == COUNT_OF(cases)) errx(1, "there is room for only %zu cases", case_count);
  job.library = options.library;
  bench_case one = {.job = job, .suite = owner};
  const char *format = job.source == BY_MATRIX_ROW ? "%s/%s/%lux%lu" : "%s/%s/%lu";
  (void)snprintf(one.name, sizeof one.name, format, job_name, input_name, job.rows, job.columns);
  if (regexec(&options.only, one.name, 0, NULL, 0) == 0) cases[case_count++] = one;
}

static void *next_array(char *memory, size_t *used, size_t bytes) {
  size_t start = *used;
  *used += (bytes + 4095) / 4096 * 4096;
  return memory && bytes ? memory + start : NULL;
}

/* Returns the bytes that the job's arrays take, and points them into `memory` if there is any. */
static size_t lay_out_arrays(bench_job *job, char *memory) {
  size_t used = 0;
  job->index = next_array(memory, &used, job->source == BY_MATRIX_ROW ? 0 : job->rows * sizeof *job->index);
  job->x = next_array(memory, &used, job->source == BY_PIXEL ? job->rows * sizeof *job->x : 0);
  job->y = next_array(memory, &used, job->source == BY_PIXEL ? job->rows * sizeof *job->y : 0);
  job->values = next_array(memory, &used, job->rows * job->columns * job->value_bytes);
  job->out_values = next_array(memory, &used, job->slots * job->value_bytes);
  job->out_positions = next_array(memory, &used, job->is_sum ? 0 : job->slots * sizeof *job->out_positions);
  job->scratch = next_array(memory, &used, job->scratch_bytes);
  return used;
}

/* Ends a contender's text and its JSON object. */
static void report_check(int wrong) {
  totals.wrong += wrong != 0;
  printf("%s", wrong ? " WRONG" : "");
  (void)fprintf(options.json, "%s}", wrong ? ", \"wrong\": true" : "");
}

static void report_time(const char *who, const bench_job *job, timing time, double floor_ms) {
  if (time.ms == 0) return;
  int partial = time.rows < job->rows;
  printf("  %s %s%.3f (%.2fx)", who, partial ? ">" : "", time.ms, time.ms / floor_ms);
  (void)fprintf(options.json, ", \"%s\": {\"ms\": %.4g", who, time.ms);
  if (partial) (void)fprintf(options.json, ", \"rows\": %lu", time.rows);
  report_check(time.wrong);
}

static void report_comparison(const char *who, comparison result) {
  int slower = result.ratio > SLOWDOWN_LIMIT;
  totals.compared++;
  totals.slower += slower != 0;
  totals.log_ratios += log(result.ratio);
  printf("  %s %.4f / %.4f (%.3f)%s", who, result.ms, result.baseline_ms, result.ratio, slower ? " SLOWER" : "");
  (void)fprintf(options.json, ", \"%s\": {\"ms\": %.4g, \"baseline_ms\": %.4g, \"ratio\": %.4f", who, result.ms,
                result.baseline_ms, result.ratio);
  report_check(result.wrong);
}

/* Whether anyone competes but the suite's first contender. */
static int has_peers(const bench_job *job) { return !options.no_peers && job->rows * job->columns <= FULL_SIZE; }

static void time_beside_peers(contest *shared, const contender *contenders, const contender *more_peers) {
  const double least_patience_ms = 5;
  const bench_job *job = &shared->job;
  timing floor = time_contender(shared, &(contender){.run = move_bytes});
  report_time("floor", job, floor, floor.ms);
  const contender *lists[] = {contenders, more_peers};
  double packmin_ms = 0; /* of its slowest strategy */
  for (size_t i = 0; i < COUNT_OF(lists); i++) {
    for (const contender *who = lists[i]; who && who->name && (who == contenders || has_peers(job)); who++) {
      if (who->prepare && !who->prepare(job)) continue;
      timing time = who->is_packmin || !shared->method->stops_slow_peers
                        ? time_contender(shared, who)
                        : time_on_prefixes(shared, who, 2 * packmin_ms + least_patience_ms + who->patience_ms);
      if (who->is_packmin) packmin_ms = fmax(packmin_ms, time.ms);
      report_time(who->name, job, time, floor.ms);
    }
  }
}

static void time_beside_baseline(contest *shared, const contender *contenders) {
  for (const contender *who = contenders; who->name && (who == contenders || has_peers(&shared->job)); who++) {
    if (who->is_packmin) report_comparison(who->name, compare_builds(shared, who, options.baseline));
  }
}

static void run_case(const bench_case *one, char *memory, const contender *more_peers) {
  contest shared = {one->job, &one->suite->method, 0};
  lay_out_arrays(&shared.job, memory);
  one->suite->make_input(&shared.job);
  printf("%-40s", one->name);
  (void)fprintf(options.json, "{\"case\": \"%s\"", one->name);
  if (options.baseline) {
    time_beside_baseline(&shared, one->suite->contenders);
  } else {
    time_beside_peers(&shared, one->suite->contenders, more_peers);
  }
  printf("\n");
  (void)fprintf(options.json, "}\n");
  (void)fflush(NULL);
}

int run_suites(const suite *const *suites, const contender *more_peers, int argc, char **argv) {
  /* Loading a kernel at its first launch would be timed as part of it. */
  setenv("CUDA_MODULE_LOADING", "EAGER", 0);
  read_options(argc, argv);
  for (; *suites; suites++) (*suites)->add_cases(options.cities_path);
  if (!case_count) errx(2, "--only matches no case");

  /* One allocation serves every case: the driver scrubs freed memory in the background, which would slow the next. */
  size_t most_bytes = 0;
  for (size_t i = 0; i < case_count; i++) {
    size_t bytes = lay_out_arrays(&cases[i].job, NULL);
    if (bytes > most_bytes) most_bytes = bytes;
  }
  struct cudaDeviceProp gpu;
  char *memory;
  MUST(cudaGetDeviceProperties(&gpu, 0));
  if (cudaMalloc((void **)&memory, most_bytes))
    errx(2, "%s has too little memory: choose fewer rows with --only", gpu.name);

  printf("%s; milliseconds %s\n", gpu.name,
         options.baseline ? "/ the baseline's (and their ratio)"
                          : "(and multiples of the floor); '>' is the time for only part of the rows");
  (void)fprintf(options.json, "{\"device\": \"%s\"}\n", gpu.name);
  for (size_t i = 0; i < case_count; i++) run_case(&cases[i], memory, more_peers);
  if (fclose(options.json)) err(2, "--json");
  if (options.baseline) {
    printf("%u of %u ratios are above %g, and their geometric mean is %.3f; %u results are wrong\n", totals.slower,
           totals.compared, SLOWDOWN_LIMIT, exp(totals.log_ratios / totals.compared), totals.wrong);
  }
  return totals.wrong || totals.slower;
}
