/* Parses the stress tester's flags, and prints its help. */
#include "lib/stress/options.h"

#include <ctype.h>
#include <errno.h>
#include <getopt.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "lib/stress/host.h"
#include "lib/stress/random.h"
#include "lib/stress/watchdog.h"

void stress_print_help(const char *program) {
  printf(
      "usage: %s [FLAGS]\n"
      "Runs reductions under contention, and compares every result with a serial oracle.\n"
      "  --seed N         chooses every input and launch (default: from the clock)\n"
      "  --time SECONDS   stop after this long (default: 10, if there is no other limit)\n"
      "  --rounds N       stop after this many inputs; sums that run beside selections add a third\n"
      "  --offers N       stop after this many contended offers, such as 1e12\n"
      "  --size SIZE      small, for sanitizers; medium (default); large, for the most offers a second\n"
      "  --only GLOB      the cases to run, such as 'gpu/*', '*/wide/n1' or 'sums/*'\n"
      "  --pattern GLOB   such as '!(specials)', of one-cell, warp, zipf, specials, duels;\n"
      "                   for selections also ties, improving, duplicates;\n"
      "                   for sums also runs, crowded, carries, cancelling, spread, outliers\n"
      "  --list           print the cases that would run\n"
      "  --replay R:K     repeat trial K of round R, as a failure's report names it\n"
      "  --hang SECONDS   report a hang if one trial takes this long (default: 30)\n"
      "  --shrink SECONDS look this long for a smaller failing input (default: 5)\n"
      "Exit status: 0 all matched, 1 mismatch, 2 bad usage, 3 hang, 4 CUDA or an allocation failed.\n",
      program);
}

/* Returns what follows the number and its `ending`, or NULL if they are not there. */
static const char *read_whole(const char *text, char ending, uint64_t *number) {
  char *end;
  errno = 0;
  *number = strtoull(text, &end, 10);
  return isdigit((unsigned char)*text) && !errno && *end == ending ? end + 1 : NULL;
}

static int read_real(const char *text, double *number) {
  char *end;
  *number = strtod(text, &end);
  return end != text && !*end && *number >= 0 && *number < 1e19;
}

static int read_count(const char *text, uint64_t *count) {
  double real;
  if (!read_real(text, &real) || real < 1 || real != floor(real)) return 0;
  *count = (uint64_t)real;
  return 1;
}

/* Returns NULL, or what the flag needs instead. */
static const char *take(int flag, const char *text, stress_options *options) {
  const char *const count = "a whole number above 0";
  const char *const seconds = "a number of seconds above 0";
  switch (flag) {
    case 's': return read_whole(text, 0, &options->seed) ? NULL : "a whole number from 0 to 2^64 - 1";
    case 't': return read_real(text, &options->seconds) && options->seconds > 0 ? NULL : seconds;
    case 'g': return read_real(text, &options->hang_seconds) && options->hang_seconds > 0 ? NULL : seconds;
    case 'k': return read_real(text, &options->shrink_seconds) ? NULL : "a number of seconds";
    case 'r': return read_count(text, &options->rounds) ? NULL : count;
    case 'f': return read_count(text, &options->offers) ? NULL : count;
    case 'z':
      for (options->size = stress_sizes; options->size < stress_sizes + SIZE_COUNT; options->size++) {
        if (strcmp(text, options->size->name) == 0) return NULL;
      }
      return "small, medium or large";
    case 'y':
      options->replays = 1;
      text = read_whole(text, ':', &options->replay_round);
      return text && read_whole(text, 0, &options->replay_trial) ? NULL : "a round and a trial, such as 12:3";
    case 'o': options->only = text; return NULL;
    case 'p': options->pattern = text; return NULL;
    case 'l': options->lists = 1; return NULL;
    default: options->helps = 1; return NULL;
  }
}

int stress_parse_options(int argc, char **argv, stress_options *options) {
  static const struct option flags[] = {
      {"seed", required_argument, NULL, 's'},
      {"time", required_argument, NULL, 't'},
      {"rounds", required_argument, NULL, 'r'},
      {"offers", required_argument, NULL, 'f'},
      {"size", required_argument, NULL, 'z'},
      {"only", required_argument, NULL, 'o'},
      {"pattern", required_argument, NULL, 'p'},
      {"replay", required_argument, NULL, 'y'},
      {"hang", required_argument, NULL, 'g'},
      {"shrink", required_argument, NULL, 'k'},
      {"list", no_argument, NULL, 'l'},
      {"help", no_argument, NULL, 'h'},
      {NULL, 0, NULL, 0},
  };
  *options = (stress_options){argc > 0 ? argv[0] : "stress",
                              mix((uint64_t)(stress_now() * 1e9), 0) % 1000000000,
                              .size = &stress_sizes[1],
                              .only = "*",
                              .pattern = "*",
                              .hang_seconds = 30,
                              .shrink_seconds = 5};
  optind = 0; /* starts afresh, whoever has parsed flags before */
  for (int flag, which; (flag = getopt_long(argc, argv, "", flags, &which)) != -1;) {
    if (flag == '?') return 0;
    const char *needed = take(flag, optarg, options);
    if (needed) {
      STRESS_COMPLAIN("stress: --%s is '%s', but must be %s\n", flags[which].name, optarg, needed);
      return 0;
    }
  }
  if (optind < argc) {
    STRESS_COMPLAIN("stress: '%s' is not a flag\n", argv[optind]);
    return 0;
  }
  if (options->seconds == 0 && !options->rounds && !options->offers) options->seconds = 10;
  return 1;
}
