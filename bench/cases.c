/* The GPU benchmark: every job, input and size that matches the filters, beside the floor and the peers. */
#include <getopt.h>
#include <regex.h>
#include <string.h>

#include "bench/measure.h"

#define FULL_SIZE (1ULL << 28)

static const char USAGE[] =
    "usage: bench [--only REGEX] [--no-peers] [--cities FILE] [--json FILE]\n"
    "  --only REGEX   run the cases whose name matches, as in 'f32-top4-1M/blobs/268435456'\n"
    "  --no-peers     time only Packmin and the floor\n"
    "  --cities FILE  longitude, latitude and population as float32; without it, that input is left out\n"
    "  --json FILE    also write the results there, one JSON object a line\n";

#define EVERY_INPUT (~0U)

static const struct {
  const char *name;
  uint32_t width, height, n;
  pkm_type type;
  int points;
  unsigned inputs; /* a bit for each input_kind */
} JOBS[] = {
    {"f32-argmin-1", 1, 1, 1, PKM_F32, 0, 1 << UNIFORM | 1 << IMPROVING},
    {"f32-argmin-16K", 128, 128, 1, PKM_F32, 0, EVERY_INPUT},
    {"f32-argmin-128K", 512, 256, 1, PKM_F32, 0, 1 << UNIFORM | 1 << BLOBS | 1 << SORTED},
    {"f32-argmin-1M", 1024, 1024, 1, PKM_F32, 0, EVERY_INPUT},
    {"f32-points-1M", 1024, 1024, 1, PKM_F32, 1, EVERY_INPUT},
    {"f64-argmin-1M", 1024, 1024, 1, PKM_F64, 0, EVERY_INPUT},
    {"f32-top4-1M", 1024, 1024, 4, PKM_F32, 0, EVERY_INPUT},
    {"f32-points-top4-1M", 1024, 1024, 4, PKM_F32, 1, 1 << UNIFORM | 1 << GAUSSIAN},
    {"f64-top4-1M", 1024, 1024, 4, PKM_F64, 0, EVERY_INPUT},
    {"f32-top16-1M", 1024, 1024, 16, PKM_F32, 0, EVERY_INPUT},
    {"f32-argmin-8M", 4096, 2048, 1, PKM_F32, 0, EVERY_INPUT},
    {"f32-argmin-64M", 8192, 8192, 1, PKM_F32, 0, EVERY_INPUT},
};

static const char *const INPUTS[INPUT_KINDS] = {"uniform",  "blobs",       "sorted",   "improving",
                                                "8-values", "narrow-band", "sparse-1", "sparse-70",
                                                "first",    "last",        "cities",   "gaussian"};

static const struct {
  uint64_t rows;
  unsigned inputs;
} SIZES[] = {{10000, 1 << UNIFORM},    {1000000, EVERY_INPUT},   {10000000, EVERY_INPUT},
             {100000000, EVERY_INPUT}, {FULL_SIZE, EVERY_INPUT}, {10 * FULL_SIZE, 1 << UNIFORM}};

static const peer PACKMIN = {.name = "packmin", .run = with_packmin};
static const peer PACKMIN_LOCK = {.name = "packmin-lock", .run = with_packmin_lock};

static const peer PEERS[] = {
    {.name = "one-liner", .run = with_one_liner},
    {.name = "look-min", .run = with_look_and_min},
    {.name = "row-cas", .run = with_row_cas},
    {.name = "cub-sort", .run = with_cub_sort},
    {.name = "lock-every-row", .run = with_lock_for_every_row},
};

static struct {
  regex_t only;
  int peers;
  const peer *more;
  unsigned more_count;
  city *cities;
  uint32_t city_count;
  FILE *json;
  int any_wrong;
} options;

static void load_cities(const char *path) {
  static city cities[1 << 20];
  FILE *file = fopen(path, "rb");
  if (!file) quit(path, "cannot be opened");
  options.city_count = (uint32_t)fread(cities, sizeof(city), COUNT_OF(cities), file);
  if (fclose(file) || !options.city_count) quit(path, "holds no cities");
  MUST(cudaMalloc((void **)&options.cities, sizeof cities));
  MUST(cudaMemcpy(options.cities, cities, sizeof cities, cudaMemcpyHostToDevice));
}

static void read_options(int argc, char **argv) {
  const struct option known[] = {{"only", required_argument, 0, 'o'},
                                 {"no-peers", no_argument, 0, 'n'},
                                 {"cities", required_argument, 0, 'c'},
                                 {"json", required_argument, 0, 'j'},
                                 {0, 0, 0, 0}};
  const char *only = "";
  const char *json = "/dev/null";
  options.peers = 1;
  for (int flag; (flag = getopt_long(argc, argv, "", known, NULL)) != -1;) {
    if (flag == 'o') only = optarg;
    if (flag == 'n') options.peers = 0;
    if (flag == 'c') load_cities(optarg);
    if (flag == 'j') json = optarg;
    if (flag == '?') quit("bad flag", USAGE);
  }
  if (optind < argc) quit(argv[optind], USAGE);
  if (regcomp(&options.only, only, REG_EXTENDED | REG_NOSUB)) quit(only, "is not a regular expression");
  options.json = fopen(json, "w");
  if (!options.json) quit(json, "cannot be written");
}

typedef struct {
  char name[80];
  bench_job job;
  input_kind input;
} bench_case;

/* Fills in case `number` of all, and returns whether it is wanted. */
static int case_at(size_t number, bench_case *out) {
  size_t size = number / (COUNT_OF(JOBS) * INPUT_KINDS);
  size_t j = number / INPUT_KINDS % COUNT_OF(JOBS);
  out->input = (input_kind)(number % INPUT_KINDS);
  out->job = (bench_job){.rows = SIZES[size].rows,
                         .width = JOBS[j].width,
                         .height = JOBS[j].height,
                         .n = JOBS[j].n,
                         .type = JOBS[j].type,
                         .points = JOBS[j].points};
  (void)snprintf(out->name, sizeof out->name, "%s/%s/%lu", JOBS[j].name, INPUTS[out->input], out->job.rows);
  return ((SIZES[size].inputs & JOBS[j].inputs) >> out->input & 1) && (out->input != CITIES || options.cities) &&
         regexec(&options.only, out->name, 0, NULL, 0) == 0;
}

/* Returns the bytes that the job's arrays take, and places them if there is `memory`. */
static size_t place_arrays(bench_job *job, char *memory) {
  size_t slots = cells_of(job) * job->n;
  job->scratch_bytes = slots * 40 + (job->rows <= FULL_SIZE ? job->rows * 25 : 0) + (2ULL << 30);
  size_t coordinates = job->points ? job->rows * 4 : 0;
  size_t bytes[] = {job->rows * 4, coordinates, coordinates,       job->rows * value_bytes(job),
                    slots * 8,     slots * 8,   job->scratch_bytes};
  size_t starts[COUNT_OF(bytes) + 1] = {0};
  for (size_t i = 0; i < COUNT_OF(bytes); i++) starts[i + 1] = starts[i] + (bytes[i] + 4095) / 4096 * 4096;
  if (memory) {
    job->index = (uint32_t *)memory;
    job->x = (float *)(memory + starts[1]);
    job->y = (float *)(memory + starts[2]);
    job->values = memory + starts[3];
    job->out_values = memory + starts[4];
    job->out_rows = (int64_t *)(memory + starts[5]);
    job->scratch = memory + starts[6];
  }
  return starts[COUNT_OF(bytes)];
}

/* Returns the time. */
static double report(const char *who, const bench_job *job, timing time, double floor_ms) {
  if (time.ms == 0) return 0;
  int partial = time.rows < job->rows;
  printf("  %s %s%.3f (%.2fx)%s", who, partial ? ">" : "", time.ms, time.ms / floor_ms, time.wrong ? " WRONG" : "");
  options.any_wrong |= time.wrong;
  (void)fprintf(options.json, ", \"%s\": {\"ms\": %.4g", who, time.ms);
  if (partial) (void)fprintf(options.json, ", \"rows\": %lu", time.rows);
  (void)fprintf(options.json, "%s}", time.wrong ? ", \"wrong\": true" : "");
  return time.ms;
}

static void run_peers(const bench_job *job, uint64_t *digest, double floor_ms, double our_ms) {
  const double least_patience_ms = 5;
  double lock_ms = report(PACKMIN_LOCK.name, job, time_contender(&PACKMIN_LOCK, job, digest), floor_ms);
  double enough_ms = 2 * (lock_ms > our_ms ? lock_ms : our_ms) + least_patience_ms;
  for (size_t i = 0; i < COUNT_OF(PEERS) + options.more_count; i++) {
    const peer *who = i < COUNT_OF(PEERS) ? &PEERS[i] : &options.more[i - COUNT_OF(PEERS)];
    if (who->prepare && !who->prepare(job)) continue;
    report(who->name, job, time_cautiously(who, job, digest, enough_ms + who->patience_ms), floor_ms);
  }
}

static void run_case(bench_case *one) {
  bench_job *job = &one->job;
  make_input(job, one->input, options.cities, options.city_count);
  uint64_t digest = 0;
  timing floor = time_floor(job);
  printf("%-40s", one->name);
  (void)fprintf(options.json, "{\"case\": \"%s\"", one->name);
  report("floor", job, floor, floor.ms);
  double our_ms = report(PACKMIN.name, job, time_contender(&PACKMIN, job, &digest), floor.ms);
  if (options.peers && job->rows <= FULL_SIZE) run_peers(job, &digest, floor.ms, our_ms);
  printf("\n");
  (void)fprintf(options.json, "}\n");
  (void)fflush(NULL);
}

int bench_main(int argc, char **argv, const peer *more, unsigned more_count) {
  const size_t cases = COUNT_OF(SIZES) * COUNT_OF(JOBS) * INPUT_KINDS;
  /* Loading a kernel at its first launch would be timed as part of it. */
  setenv("CUDA_MODULE_LOADING", "EAGER", 0);
  read_options(argc, argv);
  options.more = more;
  options.more_count = more_count;

  /* One allocation serves every case: the driver scrubs freed memory in the background, which would slow the next. */
  bench_case one;
  size_t most_bytes = 0;
  for (size_t i = 0; i < cases; i++) {
    size_t bytes = case_at(i, &one) ? place_arrays(&one.job, NULL) : 0;
    if (bytes > most_bytes) most_bytes = bytes;
  }
  if (!most_bytes) quit("--only", "matches no case");
  struct cudaDeviceProp gpu;
  char *memory;
  MUST(cudaGetDeviceProperties(&gpu, 0));
  if (cudaMalloc((void **)&memory, most_bytes)) quit(gpu.name, "has too little memory: choose fewer rows with --only");

  printf("%s; milliseconds (and multiples of the floor); '>' is the time for only part of the rows\n", gpu.name);
  (void)fprintf(options.json, "{\"device\": \"%s\"}\n", gpu.name);
  for (size_t i = 0; i < cases; i++) {
    if (case_at(i, &one) && place_arrays(&one.job, memory)) run_case(&one);
  }
  if (fclose(options.json)) quit("--json", "could not be written");
  return options.any_wrong;
}
