/* Reads the benchmark's flags. */
#include "bench/harness/options.h"

#include <getopt.h>
#include <stdlib.h>

static const char USAGE[] =
    "usage: bench [FLAGS...]\n"
    "  --suite NAMES       any of 'keyed|sums|dense'\n"
    "  --only REGEX        time the cases whose name matches, as in 'f32-top4-1M/blobs/1000000' or 'top-8/tied/16x'\n"
    "  --every-case        choose from every job, input and size, and not just the usual ones\n"
    "  --contenders REGEX  time the floor and those whose whole name matches, as in 'packmin|atomic.*'\n"
    "  --no-peers          time the floor, and Packmin with default options\n"
    "  --patience MS       let a prefix of the rows take this much longer before its peer is stopped\n"
    "  --hang SECONDS      give up on a contender that takes this long over one case; by default 5, or 20 with a "
    "baseline\n"
    "  --cities FILE       from bench/keyed/real_data.py; without it, that input is left out\n"
    "  --terrain FILE      likewise\n"
    "  --json FILE         also write the results there, one JSON object a line\n"
    "  --library FILE      time this libpackmin.so in place of the build that is linked in; up to 8, side by side\n"
    "  --baseline FILE     time only Packmin, in turn with this libpackmin.so, and fail if a case is over 3% slower";

static void compile(regex_t *pattern, const char *text, int must_match_whole) {
  char *whole;
  if (asprintf(&whole, "^(%s)$", text) < 0) err(2, "%s", text);
  if (regcomp(pattern, must_match_whole ? whole : text, REG_EXTENDED | REG_NOSUB)) {
    errx(2, "%s is not a regular expression", text);
  }
  free(whole);
}

static unsigned whole_number(const char *text) {
  char *end;
  long number = strtol(text, &end, 10);
  if (end == text || *end || number < 0 || number > 1000000) errx(2, "%s is not a whole number up to 1000000", text);
  return (unsigned)number;
}

static void add_build(bench_options *options, const char *path) {
  if (options->build_count == MOST_BUILDS) errx(2, "--library may be given at most %d times", MOST_BUILDS);
  options->build_paths[options->build_count] = path;
  options->builds[options->build_count++] = load_library(path);
}

void read_options(int argc, char **argv, bench_options *options) {
  const struct option known[] = {{"suite", required_argument, 0, 's'},
                                 {"only", required_argument, 0, 'o'},
                                 {"every-case", no_argument, 0, 'e'},
                                 {"contenders", required_argument, 0, 'w'},
                                 {"no-peers", no_argument, 0, 'n'},
                                 {"patience", required_argument, 0, 'p'},
                                 {"hang", required_argument, 0, 'h'},
                                 {"cities", required_argument, 0, 'c'},
                                 {"terrain", required_argument, 0, 't'},
                                 {"json", required_argument, 0, 'j'},
                                 {"library", required_argument, 0, 'l'},
                                 {"baseline", required_argument, 0, 'b'},
                                 {0, 0, 0, 0}};
  const char *suites = ".*";
  const char *only = "";
  const char *contenders = ".*";
  const char *json = "/dev/null";
  *options = (bench_options){0};
  for (int flag; (flag = getopt_long(argc, argv, "", known, NULL)) != -1;) {
    if (flag == 's') suites = optarg;
    if (flag == 'o') only = optarg;
    if (flag == 'e') options->every_case = 1;
    if (flag == 'w') contenders = optarg;
    if (flag == 'n') options->no_peers = 1;
    if (flag == 'p') options->patience_ms = whole_number(optarg);
    if (flag == 'h') options->hang_seconds = whole_number(optarg);
    if (flag == 'c') options->data.cities = optarg;
    if (flag == 't') options->data.terrain = optarg;
    if (flag == 'j') json = optarg;
    if (flag == 'l') add_build(options, optarg);
    if (flag == 'b') options->baseline = load_library(optarg);
    if (flag == '?') errx(2, "bad flag\n%s", USAGE);
  }
  if (optind < argc) errx(2, "%s is not a flag\n%s", argv[optind], USAGE);
  if (!options->hang_seconds) options->hang_seconds = options->baseline ? 20 : 5;
  if (!options->build_count) options->builds[options->build_count++] = &LINKED_LIBRARY;
  compile(&options->suites, suites, 1);
  compile(&options->only, only, 0);
  compile(&options->contenders, contenders, 1);
  options->json = fopen(json, "w");
  if (!options->json) err(2, "%s", json);
}
