/* Tests the stress tester as its users meet it: through <packmin/stress.h> and the command line. */
#include <math.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "tests/stress/child.h"
#include "tests/stress/known_bugs.h"
#include "tests/support/shim.h"

/* A sound argmax that knows nothing of words: an array of values, then one of rows, under a mutex. */
static void locked_argmax(const pkm_stress_batch *batch) {
  double *best = batch->table;
  int32_t *rows = (int32_t *)(best + batch->cells);
  for (uint64_t i = 0; i < batch->count; i++) {
    double value = ((const double *)batch->value)[i];
    uint32_t cell = batch->cell[i];
    int32_t row = (int32_t)batch->row[i];
    pthread_mutex_lock(batch->user);
    if (value > best[cell] || (value == best[cell] && row < rows[cell])) best[cell] = value, rows[cell] = row;
    pthread_mutex_unlock(batch->user);
  }
}

static void clear_arrays(void *table, uint64_t cells) {
  double *best = table;
  int32_t *rows = (int32_t *)(best + cells);
  for (uint64_t cell = 0; cell < cells; cell++) best[cell] = -INFINITY, rows[cell] = INT32_MAX;
}

static int64_t read_arrays(const void *table, uint64_t cells, uint64_t slot, void *value) {
  const double *best = table;
  int32_t row = ((const int32_t *)(best + cells))[slot];
  *(double *)value = best[slot];
  return row == INT32_MAX ? -1 : row;
}

static pkm_stress_subject sound_subject(void) {
  static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
  return (pkm_stress_subject){sizeof(pkm_stress_subject), PKM_CPU,        PKM_F64,          PKM_MAX,
                              .reduce = locked_argmax,    .user = &mutex, .cell_bytes = 12, .read = read_arrays,
                              .clear = clear_arrays};
}

/* A sound sum that skips zeros and NaNs, so that its cells' flags differ from those of adding every row. */
static void add_f32(const pkm_stress_batch *batch) {
  for (uint64_t i = 0; i < batch->count; i++) {
    float value = ((const float *)batch->value)[i];
    if (value < 0 || value > 0) pkm_add_f32((pkm_sum_f32 *)batch->table + batch->cell[i], value);
  }
}

static void add_f64(const pkm_stress_batch *batch) {
  for (uint64_t i = 0; i < batch->count; i++) {
    pkm_add_f64((pkm_sum_f64 *)batch->table + batch->cell[i], ((const double *)batch->value)[i]);
  }
}

static pkm_stress_subject sound_sum(pkm_type type) {
  return (pkm_stress_subject){sizeof(pkm_stress_subject), PKM_CPU, type, PKM_SUM,
                              .reduce = type == PKM_F32 ? add_f32 : add_f64};
}

/* A sum of its own layout, which propagates NaN, and gives one of the other sign. */
typedef struct {
  int has_nan;
  pkm_sum_f32 sum;
} noting_cell;

static void add_noting_nan(const pkm_stress_batch *batch) {
  for (uint64_t i = 0; i < batch->count; i++) {
    noting_cell *cell = (noting_cell *)batch->table + batch->cell[i];
    float value = ((const float *)batch->value)[i];
    if (isnan(value)) __atomic_store_n(&cell->has_nan, 1, __ATOMIC_RELAXED);
    pkm_add_f32(&cell->sum, value);
  }
}

static int64_t read_noting_cell(const void *table, uint64_t cells, uint64_t slot, void *value) {
  (void)cells;
  const noting_cell *cell = (const noting_cell *)table + slot;
  *(float *)value = cell->has_nan ? -NAN : pkm_total_f32(&cell->sum);
  return 0;
}

static void never_return(const pkm_stress_batch *batch) {
  (void)batch;
  for (;;) pause();
}

static void check_ends(const pkm_stress_subject *subject, const char *command, int status, const char *says) {
  const child *ran = run_child(subject, command);
  CHECK_EQUAL(ran->status, status);
  CHECK_CONTAINS(ran->output, says);
}

/* Copies the rest of the line after `marker`. */
static void line_after(const char *output, const char *marker, char line[256]) {
  const char *start = CHECK_CONTAINS(output, marker) ? strstr(output, marker) + strlen(marker) : "";
  (void)snprintf(line, 256, "%.*s", (int)strcspn(start, "\n"), start);
}

TEST(Subject, with_a_layout_of_its_own_passes_when_it_is_sound) {
  pkm_stress_subject subject = sound_subject();
  check_ends(&subject, "mine --seed 1 --rounds 70", 0, "70 rounds, 280 trials");
}

TEST(Subject, that_is_described_wrongly_is_refused_by_name) {
  pkm_stress_subject bad[9];
  for (size_t i = 0; i < COUNT_OF(bad); i++) bad[i] = sound_subject();
  bad[0].size = 0;
  bad[1].device = (pkm_device)2; /* NOLINT(clang-analyzer-optin.core.EnumCastOutOfRange) */
  bad[2].type = PKM_F16;
  bad[3].op = PKM_LAST | PKM_PROPAGATE_NAN;
  bad[4].n = PKM_MAX_N + 1;
  bad[5].wide = 2;
  bad[6].reduce = NULL;
  bad[7].read = NULL;
  bad[8].cell_bytes = SIZE_MAX;
  const char *names[] = {".size", ".device", ".type", ".op", ".n ", ".wide", ".reduce", ".read", ".cell_bytes"};
  for (size_t i = 0; i < COUNT_OF(bad); i++) check_ends(&bad[i], "mine", 2, names[i]);
}

TEST(Sum, in_the_headers_cells_passes_when_it_is_sound) {
  for (pkm_type type = PKM_F32; type <= PKM_F64; type++) {
    pkm_stress_subject subject = sound_sum(type);
    check_ends(&subject, "mine --seed 1 --size small --rounds 110", 0, "110 rounds, 220 trials");
  }
}

TEST(Sum, with_a_layout_of_its_own_must_treat_nan_as_its_op_says) {
  pkm_stress_subject subject = sound_sum(PKM_F32);
  subject.reduce = add_noting_nan;
  subject.cell_bytes = sizeof(noting_cell);
  subject.read = read_noting_cell;
  const char *command = "mine --seed 1 --size small --pattern specials --rounds 40 --shrink 0";
  check_ends(&subject, command, 1, "actual   nan (0x7fc00000)");
  subject.op |= PKM_PROPAGATE_NAN;
  check_ends(&subject, command, 0, "no mismatch");
}

TEST(Sum, that_is_described_wrongly_is_refused_by_name) {
  pkm_stress_subject bad[5];
  for (size_t i = 0; i < COUNT_OF(bad); i++) bad[i] = sound_sum(PKM_F32);
  bad[0].type = PKM_I32;
  bad[1].n = 2;
  bad[2].wide = 1;
  bad[3].op = PKM_MEAN;
  bad[4].op = PKM_SUM | PKM_PROPAGATE_NAN;
  const char *names[] = {".type", ".n ", ".wide", ".op", ".read"};
  for (size_t i = 0; i < COUNT_OF(bad); i++) check_ends(&bad[i], "mine", 2, names[i]);
  pkm_stress_subject sound = sound_sum(PKM_F32);
  check_ends(&sound, "mine --pattern duplicates", 2, "no pattern matches");
}

TEST(Subject, from_a_later_release_runs_unless_it_sets_a_new_field) {
  struct {
    pkm_stress_subject known;
    uint64_t added;
  } later = {sound_subject(), 0};
  later.known.size = sizeof later;
  check_ends(&later.known, "mine --rounds 1", 0, "no mismatch");
  later.added = 1;
  check_ends(&later.known, "mine --rounds 1", 2, "this release does not have");
}

static void check_shrunk_and_repeated(known_bug bug, const char *smallest) {
  pkm_stress_subject subject = subject_with(bug, PKM_CPU);
  char command[256], expected[256], actual[256];
  const child *ran = run_child(&subject, "mine --seed 1 --pattern zipf --shrink 30");
  CHECK_EQUAL(ran->status, 1);
  CHECK_CONTAINS(ran->output, smallest);
  line_after(ran->output, "repeat with: ", command);
  line_after(ran->output, "expected ", expected);
  line_after(ran->output, "actual ", actual);

  ran = run_child(&subject, command);
  CHECK_EQUAL(ran->status, 1);
  CHECK_CONTAINS(ran->output, expected);
  CHECK_CONTAINS(ran->output, actual);
  CHECK_CONTAINS(ran->output, "1 rounds, 1 trials");
}

TEST(Mismatch, is_shrunk_to_two_rows_and_repeated_by_the_printed_command) {
  check_shrunk_and_repeated(FLOAT_AS_INTEGER, "smallest failing input found: rows: 2, cells: 1");
}

TEST(Mismatch, of_a_sum_is_shrunk_to_one_row_and_repeated_by_the_printed_command) {
  check_shrunk_and_repeated(REPEATED_ROW, "smallest failing input found: rows: 1, cells: 1");
}

TEST(Hang, is_reported_with_the_command_that_repeats_it) {
  pkm_stress_subject subject = sound_subject();
  subject.reduce = never_return;
  const child *ran = run_child(&subject, "mine --seed 7 --hang 1");
  CHECK_EQUAL(ran->status, 3);
  CHECK_CONTAINS(ran->output, "HANG: no result after 1 s");
  CHECK_CONTAINS(ran->output, "repeat with: mine --seed 7");
}

TEST(Command, stops_at_a_time_or_a_number_of_offers) {
  check_ends(NULL, "lib/stress/stress --only cpu/* --time 0.2", 0, "no mismatch");
  check_ends(NULL, "lib/stress/stress --only cpu/* --offers 1e4", 0, "no mismatch");
}

TEST(Command, gives_up_on_a_number_of_offers_that_it_cannot_reach) {
  check_ends(NULL, "lib/stress/stress --size small --only cpu/library/lock/*/n9-64 --offers 1", 2, "out of reach");
}

TEST(Command, lists_its_flags_and_cases) {
  check_ends(NULL, "lib/stress/stress --help", 0, "--replay");
  check_ends(NULL, "lib/stress/stress --list --only cpu/*/lock/*", 0, "cpu/library/lock/last/wide/n65-256\n");
}

TEST(Command, runs_sums_beside_the_selections_or_alone) {
  check_ends(NULL, "lib/stress/stress --size small --only *cpu/* --rounds 6", 0, " 8 rounds");
  check_ends(NULL, "lib/stress/stress --size small --only *cpu/* --pattern carries --rounds 6", 0, "6 of 18 cases");
}

TEST(Command, is_also_at_its_path_in_the_first_release) {
  check_ends(NULL, "tests/stress/stress --only cpu/* --rounds 1", 0, "no mismatch");
}

TEST(Command, names_a_bad_flag) {
  static const char *const bad[][2] = {
      {"mine --sede 1", "--sede"},
      {"mine --seed", "--seed"},
      {"mine --seed -1", "--seed is '-1'"},
      {"mine --seed 1x", "--seed"},
      {"mine --time 0", "--time"},
      {"mine --time nan", "--time"},
      {"mine --rounds 1.5", "--rounds"},
      {"mine --offers 1e30", "--offers"},
      {"mine --size huge", "small, medium"},
      {"mine --replay 3", "--replay"},
      {"mine --only x", "no case matches"},
      {"mine --pattern x", "no pattern matches"},
      {"mine --hang -1", "--hang"},
      {"mine 5", "'5' is not a flag"},
      {"mine --seed 18446744073709551616", "--seed"},
  };
  pkm_stress_subject subject = sound_subject();
  for (size_t i = 0; i < COUNT_OF(bad); i++) check_ends(&subject, bad[i][0], 2, bad[i][1]);
}

TEST_ON_GPU(Example, passes) { check_ends(NULL, "tests/stress/example --seed 1 --rounds 130", 0, "no mismatch"); }

TEST_ON_GPU(Example, of_a_sum_passes) {
  check_ends(NULL, "tests/stress/sum_example --seed 1 --rounds 66", 0, "no mismatch");
}
