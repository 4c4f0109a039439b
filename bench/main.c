/* The GPU benchmark: every job, input and size that matches the filters, beside the floor and the peers. */
#include <getopt.h>
#include <regex.h>
#include <string.h>

#include "bench/measure.h"

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define FULL_SIZE (1ULL << 28)

static const char USAGE[] =
    "usage: bench [--only REGEX] [--no-peers] [--cities FILE] [--json FILE]\n"
    "  --only REGEX   run the cases whose name matches, as in 'f32-top4-1M/blobs/268435456'\n"
    "  --no-peers     time only Packmin and the floor\n"
    "  --cities FILE  longitude, latitude and population as float32; without it, that input is left out\n"
    "  --json FILE    also write the results there, one JSON object a line\n";

static const struct {
  const char *name;
  uint32_t width, height, n;
  pkm_type type;
  int points;
} JOBS[] = {
    {"f32-argmin-1", 1, 1, 1, PKM_F32, 0},        {"f32-argmin-4K", 64, 64, 1, PKM_F32, 0},
    {"f32-argmin-16K", 128, 128, 1, PKM_F32, 0},  {"f32-argmin-128K", 512, 256, 1, PKM_F32, 0},
    {"f32-argmin-1M", 1024, 1024, 1, PKM_F32, 0}, {"f32-points-1M", 1024, 1024, 1, PKM_F32, 1},
    {"f64-argmin-1M", 1024, 1024, 1, PKM_F64, 0}, {"f32-top4-1M", 1024, 1024, 4, PKM_F32, 0},
    {"f64-top4-1M", 1024, 1024, 4, PKM_F64, 0},   {"f32-top16-1M", 1024, 1024, 16, PKM_F32, 0},
    {"f32-argmin-8M", 4096, 2048, 1, PKM_F32, 0}, {"f32-argmin-64M", 8192, 8192, 1, PKM_F32, 0},
};

static const char *const INPUTS[INPUT_KINDS] = {"uniform",  "blobs",       "sorted",   "improving",
                                                "8-values", "narrow-band", "sparse-1", "sparse-70",
                                                "first",    "last",        "cities",   "gaussian"};

static const uint64_t SIZES[] = {10000, 1000000, 10000000, 100000000, FULL_SIZE, 10 * FULL_SIZE};

static const struct {
  const char *name;
  contender *run;
} PEERS[] = {
    {"packmin-lock", with_packmin_lock}, {"one-liner", with_one_liner}, {"look-min", with_look_and_min},
    {"row-cas", with_row_cas},           {"cub-sort", with_cub_sort},   {"lock-every-row", with_lock_for_every_row},
};

static struct {
  regex_t only;
  int peers;
  city *cities;
  uint32_t city_count;
  FILE *json;
  struct cudaDeviceProp gpu;
  int any_wrong;
} options;

static void quit(const char *what, const char *why) {
  (void)fprintf(stderr, "bench: %s: %s\n", what, why);
  exit(2);
}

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
  options.peers = 1;
  for (int flag; (flag = getopt_long(argc, argv, "", known, NULL)) != -1;) {
    if (flag == 'o') only = optarg;
    if (flag == 'n') options.peers = 0;
    if (flag == 'c') load_cities(optarg);
    if (flag == 'j' && !(options.json = fopen(optarg, "w"))) quit(optarg, "cannot be written");
    if (flag == '?') quit("bad flag", USAGE);
  }
  if (optind < argc) quit(argv[optind], USAGE);
  if (regcomp(&options.only, only, REG_EXTENDED | REG_NOSUB)) quit(only, "is not a regular expression");
}

/* One allocation, which only grows, holds every array: allocating for each case would take longer than timing it. */
static void place_arrays(bench_job *job) {
  static char *memory;
  static size_t memory_bytes;
  size_t slots = cells_of(job) * job->n;
  job->scratch_bytes = slots * 40 + (job->rows <= FULL_SIZE ? job->rows * 25 : 0) + (2ULL << 30);
  size_t coordinates = job->points ? job->rows * 4 : 0;
  size_t bytes[] = {job->rows * 4, coordinates, coordinates,       job->rows * value_bytes(job),
                    slots * 8,     slots * 8,   job->scratch_bytes};
  size_t starts[COUNT_OF(bytes) + 1] = {0};
  for (size_t i = 0; i < COUNT_OF(bytes); i++) starts[i + 1] = starts[i] + (bytes[i] + 4095) / 4096 * 4096;
  if (starts[COUNT_OF(bytes)] > memory_bytes) {
    MUST(cudaFree(memory));
    memory_bytes = starts[COUNT_OF(bytes)];
    MUST(cudaMalloc((void **)&memory, memory_bytes));
  }
  job->index = (uint32_t *)memory;
  job->x = (float *)(memory + starts[1]);
  job->y = (float *)(memory + starts[2]);
  job->values = memory + starts[3];
  job->out_values = memory + starts[4];
  job->out_rows = (int64_t *)(memory + starts[5]);
  job->scratch = memory + starts[6];
}

static void report(const char *name, const char *who, const bench_job *job, timing time, double floor_ms) {
  if (time.ms == 0) return;
  printf("  %s %s%.3f (%.2fx)%s", who, time.rows < job->rows ? ">" : "", time.ms, time.ms / floor_ms,
         time.wrong ? " WRONG" : "");
  options.any_wrong |= time.wrong;
  if (!options.json) return;
  (void)fprintf(
      options.json,
      "{\"case\": \"%s\", \"who\": \"%s\", \"ms\": %.4f, \"rows_done\": %lu, \"right\": %s, \"device\": \"%s\"}\n",
      name, who, time.ms, time.rows, time.wrong ? "false" : "true", options.gpu.name);
}

static void run_case(const char *name, bench_job *job, input_kind input) {
  place_arrays(job);
  make_input(job, input, options.cities, options.city_count);
  uint64_t digest = 0;
  timing floor = time_floor(job);
  printf("%-40s", name);
  if (getenv("SWEEP")) { /* TUNING */
    char *all = strdup(getenv("SWEEP")), *s1, *s2;
    for (char *set = strtok_r(all, ";", &s1); set; set = strtok_r(0, ";", &s1)) {
      char *names[9];
      int k = 0;
      for (char *kv = strtok_r(set, ",", &s2); kv; kv = strtok_r(0, ",", &s2)) {
        char *e = strchr(kv, '=');
        *e = 0;
        setenv(names[k++] = kv, e + 1, 1);
      }
      timing t = time_contender(with_packmin, job, &digest);
      printf(" %6.3f%s", t.ms, t.wrong ? "WRONG" : "");
      while (k) unsetenv(names[--k]);
    }
    printf("  /%.3f\n", floor.ms);
    return;
  }
  report(name, "floor", job, floor, floor.ms);
  timing ours = time_contender(with_packmin, job, &digest);
  report(name, "packmin", job, ours, floor.ms);
  double slowest_ours = ours.ms;
  for (size_t i = 0; options.peers && job->rows <= FULL_SIZE && i < COUNT_OF(PEERS); i++) {
    int ours_too = PEERS[i].run == with_packmin_lock;
    timing time = ours_too ? time_contender(PEERS[i].run, job, &digest)
                           : time_cautiously(PEERS[i].run, job, &digest, 2 * slowest_ours + 20);
    if (ours_too && time.ms > slowest_ours) slowest_ours = time.ms;
    report(name, PEERS[i].name, job, time, floor.ms);
  }
  printf("\n");
  (void)fflush(NULL);
}

int main(int argc, char **argv) {
  /* Loading a kernel at its first launch would be timed as part of it. */
  setenv("CUDA_MODULE_LOADING", "EAGER", 1);
  read_options(argc, argv);
  MUST(cudaGetDeviceProperties(&options.gpu, 0));
  printf("%s; milliseconds (and multiples of the floor); '>' is the time for only part of the rows\n",
         options.gpu.name);
  unsigned cases = 0;
  for (size_t size = 0; size < COUNT_OF(SIZES); size++) {
    for (size_t i = 0; i < COUNT_OF(JOBS) * INPUT_KINDS; i++) {
      size_t j = i / INPUT_KINDS;
      input_kind input = (input_kind)(i % INPUT_KINDS);
      bench_job job = {.rows = SIZES[size],
                       .width = JOBS[j].width,
                       .height = JOBS[j].height,
                       .n = JOBS[j].n,
                       .type = JOBS[j].type,
                       .points = JOBS[j].points};
      char name[80];
      (void)snprintf(name, sizeof name, "%s/%s/%lu", JOBS[j].name, INPUTS[input], job.rows);
      if (regexec(&options.only, name, 0, NULL, 0) || (input == CITIES && !options.cities)) continue;
      if (job.rows > FULL_SIZE && input != UNIFORM) continue;
      run_case(name, &job, input);
      cases++;
    }
  }
  if (!cases) quit("--only", "matches no case");
  return options.any_wrong;
}
