/* The dense benchmark: each task and shape, beside the floor, CUB, and the best of a sweep of launch shapes. */
#include <getopt.h>
#include <math.h>
#include <regex.h>

#include "bench/dense/packmin.h"

#define ELEMENTS (1ULL << 28)

static const char USAGE[] =
    "usage: dense [--only REGEX] [--no-peers] [--sweep] [--verbose] [--json FILE]\n"
    "  --only REGEX  run the cases whose name matches, as in 'top-8/random/8388608x32'; by default '/random/'\n"
    "  --no-peers    leave CUB out\n"
    "  --sweep       also time other launch shapes, and give the best\n"
    "  --verbose     list every shape of the sweep\n"
    "  --json FILE   also write the results there, one JSON object a line\n";

static const char *const TASKS[DENSE_TASKS] = {"argmin", "top-8", "running-argmin", "running-sum"};
static const char *const INPUTS[DENSE_INPUTS] = {"random", "falling", "tied"};
/* Among the odd widths, 2531, 2081, 161 and 67 are just past the edge of a tile, where runs are shortest. */
static const uint64_t WIDTHS[] = {ELEMENTS, 1 << 24, 1 << 22, 1000003, 1 << 18, 1 << 17, 100003, 1 << 16, 50257, 16384,
                                  4096,     2531,    2081,    1024,    256,     161,     128,    67,      33,    32};

static struct {
  regex_t only;
  int peers, sweep, verbose;
  FILE *json;
  int any_wrong;
} options;

static void read_options(int argc, char **argv) {
  const struct option known[] = {{"only", required_argument, 0, 'o'}, {"no-peers", no_argument, 0, 'n'},
                                 {"sweep", no_argument, 0, 's'},      {"verbose", no_argument, 0, 'v'},
                                 {"json", required_argument, 0, 'j'}, {0, 0, 0, 0}};
  const char *only = "/random/";
  options.peers = 1;
  for (int flag; (flag = getopt_long(argc, argv, "", known, NULL)) != -1;) {
    if (flag == 'o') only = optarg;
    if (flag == 'n') options.peers = 0;
    if (flag == 's') options.sweep = 1;
    if (flag == 'v') options.verbose = 1;
    if (flag == 'j') options.json = fopen(optarg, "w");
    if (flag == 'j' && !options.json) quit(optarg, "cannot be written");
    if (flag == '?') quit("bad flag", USAGE);
  }
  if (optind < argc) quit(argv[optind], USAGE);
  if (regcomp(&options.only, only, REG_EXTENDED | REG_NOSUB)) quit(only, "is not a regular expression");
}

/* One run of a contender, or else of a shape, with its result checked. It is queued behind other work, so the
 * host's time to queue it counts only if the GPU runs dry. Infinite if the contender cannot do the task. */
static float time_once(const dense_case *c, dense_contender *run, const pkmi_dense_shape *shape) {
  static cudaEvent_t start;
  static cudaEvent_t stop;
  if (!start) MUST(cudaEventCreate(&start));
  if (!stop) MUST(cudaEventCreate(&stop));
  MUST(cudaMemsetAsync(c->out_values, 0xFF, values_out(c) * sizeof *c->out_values, 0));
  MUST(cudaMemsetAsync(c->out_columns, 0xFF, columns_out(c) * sizeof *c->out_columns, 0));
  evict_cache(c);
  MUST(cudaEventRecord(start, 0));
  if (shape) {
    run_in_shape(c, shape);
  } else if (!run(c)) {
    return INFINITY;
  }
  float ms;
  MUST(cudaEventRecord(stop, 0));
  MUST(cudaEventSynchronize(stop));
  MUST(cudaEventElapsedTime(&ms, start, stop));
  if (run != move_bytes && !dense_outputs_are_right(c)) {
    printf(" WRONG:");
    options.any_wrong = 1;
  }
  return ms;
}

/* The median of five runs, unless the first is slow. */
static double time_median(const dense_case *c, dense_contender *run, const pkmi_dense_shape *shape) {
  const float slow_ms = 10;
  double times[5] = {time_once(c, run, shape)};
  if (times[0] > slow_ms) return times[0];
  for (size_t i = 1; i < COUNT_OF(times); i++) times[i] = time_once(c, run, shape);
  return median(times, COUNT_OF(times));
}

static void print_shape(const pkmi_dense_shape *shape) {
  printf(" run %u, span %llu, %s", shape->tiling.run, shape->span, shape->two_passes ? "two passes, " : "");
}

/* Times each shape once, and the fastest again, so that its luck does not count. */
static double time_sweep(const dense_case *c, pkmi_dense_shape *best) {
  pkmi_dense_shape shapes[MOST_SHAPES];
  float least = INFINITY;
  for (unsigned i = 0, count = list_shapes(c, shapes); i < count; i++) {
    float ms = time_once(c, NULL, &shapes[i]);
    if (ms < least) *best = shapes[i];
    least = fminf(least, ms);
    if (!options.verbose) continue;
    if (shapes[i].warps == 1) {
      printf("\n   ");
      print_shape(&shapes[i]);
      printf("warps 1 to 8:");
    }
    printf(" %.3f", ms);
  }
  return time_median(c, NULL, best);
}

static void report(const char *name, const char *who, double ms, double floor_ms) {
  if (isinf(ms)) return;
  printf("  %s %.3f (%.2fx)", who, ms, ms / floor_ms);
  if (options.json) (void)fprintf(options.json, "{\"case\": \"%s\", \"who\": \"%s\", \"ms\": %.4f}\n", name, who, ms);
}

static void run_case(const char *name, const dense_case *c) {
  printf("%-36s", name);
  double floor_ms = time_median(c, move_bytes, NULL);
  report(name, "floor", floor_ms, floor_ms);
  report(name, "packmin", time_median(c, with_public_calls, NULL), floor_ms);
  if (options.peers) {
    double segmented = time_median(c, with_cub_segmented, NULL);
    report(name, "cub", fmin(segmented, time_median(c, with_cub_for_each_row, NULL)), floor_ms);
  }
  if (options.sweep) {
    pkmi_dense_shape best = {.warps = 0};
    report(name, "sweep", time_sweep(c, &best), floor_ms);
    print_shape(&best);
    printf("warps %u", best.warps);
  }
  printf("\n");
  (void)fflush(NULL);
}

int main(int argc, char **argv) {
  /* Loading a kernel at its first launch would be timed as part of it. */
  setenv("CUDA_MODULE_LOADING", "EAGER", 1);
  read_options(argc, argv);
  struct cudaDeviceProp gpu;
  dense_case c = {.scratch_bytes = 1 << 28};
  MUST(cudaGetDeviceProperties(&gpu, 0));
  MUST(cudaMalloc((void **)&c.data, ELEMENTS * sizeof *c.data));
  MUST(cudaMalloc((void **)&c.out_values, ELEMENTS * sizeof *c.out_values));
  MUST(cudaMalloc((void **)&c.out_columns, ELEMENTS * sizeof *c.out_columns));
  MUST(cudaMalloc((void **)&c.scratch, c.scratch_bytes));
  printf("%s; milliseconds (and multiples of the floor)\n", gpu.name);
  unsigned cases = 0;
  for (size_t i = 0; i < COUNT_OF(WIDTHS) * DENSE_TASKS * DENSE_INPUTS; i++) {
    dense_input input = (dense_input)(i / COUNT_OF(WIDTHS) / DENSE_TASKS);
    c.task = (dense_task)(i / COUNT_OF(WIDTHS) % DENSE_TASKS);
    c.columns = WIDTHS[i % COUNT_OF(WIDTHS)];
    c.rows = ELEMENTS / c.columns;
    char name[80];
    (void)snprintf(name, sizeof name, "%s/%s/%lux%lu", TASKS[c.task], INPUTS[input], c.rows, c.columns);
    if (regexec(&options.only, name, 0, NULL, 0) || (c.task == RUNNING_SUM && input != RANDOM_VALUES)) continue;
    make_matrix(&c, input);
    run_case(name, &c);
    cases++;
  }
  if (!cases) quit("--only", "matches no case");
  return options.any_wrong;
}
