/* Runs each chosen case: beside the floor and the peers, or beside another build of Packmin.
 *
 * A kernel that faults or hangs leaves its process without a GPU. So a child process does the work, and if it dies,
 * another goes on from the next contender. */
#include <math.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "bench/harness/options.h"
#include "bench/harness/timing.h"

enum {
  NAME_BYTES = 48,
  MOST_DEATHS = 32,
  MOST_DEATHS_EACH = 3,      /* then a contender is left out, since each costs seconds */
  PYTHON_START_SECONDS = 120 /* for a peer's imports and compiler */
};

typedef struct {
  char name[80];
  bench_job job;
  const suite *suite;
} bench_case;

static bench_options options;
static bench_case cases[8192];
static size_t case_count;

/* What outlives a child. */
static struct {
  size_t next_case;
  unsigned turns_taken; /* in that case */
  int has_heading, is_in_case;
  char running[NAME_BYTES];    /* the contender whose turn it is, if any */
  double floor_ms, packmin_ms; /* the second is of its slowest way */
  char dead[MOST_DEATHS][NAME_BYTES];
  unsigned deaths, wrong, failed, compared, slower;
  double log_ratios;
} *progress;

data_paths given_data(void) { return options.data; }

void add_case(const suite *owner, bench_job job, const char *job_name, const char *input_name, int is_usual) {
  if (case_count == COUNT_OF(cases)) errx(1, "there is room for only %zu cases", case_count);
  job.all_rows = job.rows;
  bench_case one = {.job = job, .suite = owner};
  const char *format = job.source == BY_MATRIX_ROW ? "%s/%s/%lux%lu" : "%s/%s/%lu";
  (void)snprintf(one.name, sizeof one.name, format, job_name, input_name, job.rows, job.columns);
  if ((is_usual || options.every_case) && matches(&options.only, one.name)) cases[case_count++] = one;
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
  job->long_index = next_array(memory, &used, job->source == BY_LONG_INDEX ? job->rows * sizeof(int64_t) : 0);
  job->offsets = next_array(memory, &used, job->source == BY_OFFSETS ? (cells_of(job) + 1) * sizeof(int64_t) : 0);
  job->x = next_array(memory, &used, job->source == BY_PIXEL ? job->rows * sizeof *job->x : 0);
  job->y = next_array(memory, &used, job->source == BY_PIXEL ? job->rows * sizeof *job->y : 0);
  job->values = next_array(memory, &used, job->rows * job->columns * job->value_bytes);
  job->out_values = next_array(memory, &used, job->out_bytes);
  job->out_positions = next_array(memory, &used, job->is_sum ? 0 : job->slots * sizeof *job->out_positions);
  job->expected = next_array(memory, &used, job->expected_bytes);
  job->report = next_array(memory, &used, sizeof *job->report);
  job->scratch = next_array(memory, &used, job->scratch_bytes);
  return used;
}

/* Ends a contender's text and its JSON object. */
static void report_check(int wrong) {
  progress->wrong += wrong != 0;
  printf("%s", wrong ? " WRONG" : "");
  (void)fprintf(options.json, "%s}", wrong ? ", \"wrong\": true" : "");
}

static void report_failure(const char *who, const char *how) {
  progress->failed++;
  printf("  %s %s", who, how);
  (void)fprintf(options.json, ", \"%s\": {\"failed\": true}", who);
}

static void report_time(const char *who, const bench_job *job, timing time) {
  if (time.ms < 0) report_failure(who, "FAILED");
  if (time.ms <= 0) return;
  int partial = time.rows < job->rows;
  printf("  %s %s%.*f", who, partial ? ">" : "", time.ms < 0.1 ? 4 : 3, time.ms);
  if (progress->floor_ms > 0) printf(" (%.2fx)", time.ms / progress->floor_ms);
  (void)fprintf(options.json, ", \"%s\": {\"ms\": %.4g", who, time.ms);
  if (partial) (void)fprintf(options.json, ", \"rows\": %lu", time.rows);
  report_check(time.wrong);
}

static void report_comparison(const char *who, comparison result) {
  if (result.ms < 0) report_failure(who, "FAILED");
  if (result.ms <= 0) return;
  int slower = result.ratio > SLOWDOWN_LIMIT;
  progress->compared++;
  progress->slower += slower != 0;
  progress->log_ratios += log(result.ratio);
  printf("  %s %.4f / %.4f (%.3f)%s", who, result.ms, result.baseline_ms, result.ratio, slower ? " SLOWER" : "");
  (void)fprintf(options.json, ", \"%s\": {\"ms\": %.4g, \"baseline_ms\": %.4g, \"ratio\": %.4f", who, result.ms,
                result.baseline_ms, result.ratio);
  report_check(result.wrong);
}

static void compete(contest *shared, const contender *who, const char *name) {
  const double least_patience_ms = 5;
  int is_able = who->prepare ? who->prepare(&shared->job) : 1;
  if (is_able == FAILED) report_failure(name, "FAILED");
  if (is_able != 1) return;
  if (options.baseline) {
    report_comparison(name, compare_builds(shared, who, options.baseline));
    return;
  }
  double enough_ms = 2 * progress->packmin_ms + least_patience_ms + who->patience_ms + options.patience_ms;
  int gets_all_rows = who->is_packmin || who->run == move_bytes || !shared->suite->method.first_prefix;
  timing time = gets_all_rows ? time_contender(shared, who) : time_on_prefixes(shared, who, enough_ms);
  report_time(name, &shared->job, time);
  if (who->is_packmin) progress->packmin_ms = fmax(progress->packmin_ms, time.ms);
  if (who->run == move_bytes) progress->floor_ms = time.ms;
}

/* `turn` counts the calls of this in a case, so that a new child can pass over those that are done. */
static void take_turn(contest *shared, const contender *who, size_t build, unsigned *turn) {
  if (++*turn <= progress->turns_taken) return;
  progress->turns_taken = *turn;
  (void)snprintf(progress->running, NAME_BYTES, build ? "%s#%zu" : "%s", who->name, build + 1);
  unsigned deaths = 0;
  for (unsigned i = 0; i < progress->deaths; i++) deaths += strcmp(progress->dead[i], progress->running) == 0;
  shared->job.library = options.builds[build];
  alarm(options.hang_seconds + (who->prepare ? PYTHON_START_SECONDS : 0));
  if (deaths < MOST_DEATHS_EACH) compete(shared, who, progress->running);
  (void)fflush(NULL);
  alarm(0);
  progress->running[0] = 0;
}

static int is_chosen(const contest *shared, const contender *who) {
  int has_peers = !options.no_peers && shared->job.rows <= FULL_SIZE;
  return (has_peers || who == shared->suite->contenders) && (who->is_packmin || !options.baseline) &&
         matches(&options.contenders, who->name);
}

static void end_case(void) {
  printf("\n");
  (void)fprintf(options.json, "}\n");
  (void)fflush(NULL);
  progress->next_case++;
  progress->turns_taken = 0;
  progress->is_in_case = 0;
  progress->floor_ms = progress->packmin_ms = 0;
}

static void run_case(const bench_case *one, char *memory, const contender *more_peers) {
  if (!progress->is_in_case) {
    printf("%-44s", one->name);
    (void)fprintf(options.json, "{\"case\": \"%s\"", one->name);
    (void)fflush(NULL);
  }
  progress->is_in_case = 1;
  contest shared = {one->job, one->suite, 0};
  lay_out_arrays(&shared.job, memory);
  one->suite->make_input(&shared.job);
  MUST(cudaDeviceSynchronize());
  unsigned turn = 0;
  if (!options.baseline) take_turn(&shared, &(contender){.name = "floor", .run = move_bytes}, 0, &turn);
  const contender *lists[] = {one->suite->contenders, more_peers};
  for (size_t i = 0; i < COUNT_OF(lists); i++) {
    for (const contender *who = lists[i]; who && who->name; who++) {
      size_t builds = !is_chosen(&shared, who) ? 0 : who->is_packmin ? options.build_count : 1;
      for (size_t build = 0; build < builds; build++) take_turn(&shared, who, build, &turn);
    }
  }
  end_case();
}

static void print_heading(const char *device) {
  printf("%s; milliseconds %s\n", device,
         options.baseline ? "/ the baseline's (and their ratio)"
                          : "(and multiples of the floor); '>' is the time for only part of the rows");
  for (size_t i = 1; i < options.build_count; i++) printf("#%zu is %s\n", i + 1, options.build_paths[i]);
  (void)fprintf(options.json, "{\"device\": \"%s\"}\n", device);
  progress->has_heading = 1;
}

static void run_remaining_cases(const contender *more_peers) {
  /* One allocation serves every case: the driver scrubs freed memory in the background, which would slow the next. */
  size_t most_bytes = 0;
  for (size_t i = progress->next_case; i < case_count; i++) {
    size_t bytes = lay_out_arrays(&cases[i].job, NULL);
    if (bytes > most_bytes) most_bytes = bytes;
  }
  struct cudaDeviceProp gpu;
  char *memory;
  MUST(cudaGetDeviceProperties(&gpu, 0));
  if (cudaMalloc((void **)&memory, most_bytes))
    errx(2, "%s has too little memory: choose fewer rows with --only", gpu.name);
  if (!progress->has_heading) print_heading(gpu.name);
  while (progress->next_case < case_count) run_case(&cases[progress->next_case], memory, more_peers);
}

/* Returns whether another child should go on. */
static int run_child(const contender *more_peers) {
  int status;
  (void)fflush(NULL);
  pid_t child = fork();
  if (child == 0) {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    run_remaining_cases(more_peers);
    _exit(0);
  }
  if (child < 0 || waitpid(child, &status, 0) < 0) err(2, "the benchmark's process");
  if (!progress->is_in_case) return 0;
  int has_hung = WIFSIGNALED(status) && WTERMSIG(status) == SIGALRM;
  int was_contender = progress->running[0] != 0;
  report_failure(was_contender ? progress->running : "input", has_hung ? "HUNG" : "CRASHED");
  memcpy(progress->dead[progress->deaths++], progress->running, NAME_BYTES);
  progress->running[0] = 0;
  if (!was_contender || progress->deaths == MOST_DEATHS) end_case();
  return progress->deaths < MOST_DEATHS && progress->next_case < case_count;
}

int run_suites(const suite *const *suites, const contender *more_peers, int argc, char **argv) {
  /* Loading a kernel at its first launch would be timed as part of it. But PyTorch has too many to load them all. */
  if (!more_peers) setenv("CUDA_MODULE_LOADING", "EAGER", 0);
  read_options(argc, argv, &options);
  for (; *suites; suites++) {
    if (matches(&options.suites, (*suites)->name)) (*suites)->add_cases();
  }
  if (!case_count) errx(2, "--suite and --only match no case; --every-case has more");

  progress = mmap(NULL, sizeof *progress, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  if (progress == MAP_FAILED) err(2, "mmap");
  while (run_child(more_peers)) continue;
  if (fclose(options.json)) err(2, "--json");
  if (progress->compared) {
    printf("%u of %u ratios are above %g, and their geometric mean is %.3f\n", progress->slower, progress->compared,
           SLOWDOWN_LIMIT, exp(progress->log_ratios / progress->compared));
  }
  printf("%zu of %zu cases ran; %u results are wrong, and %u failed\n", progress->next_case, case_count,
         progress->wrong, progress->failed);
  (void)fflush(NULL);
  return progress->next_case < case_count ? 2 : progress->wrong || progress->failed || progress->slower;
}
