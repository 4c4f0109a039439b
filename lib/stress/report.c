/* Formats what the stress tester says about a failure: the trial, the wrong slot and the smallest failing input. */
#include <inttypes.h>
#include <stdio.h>

#include "lib/stress/failure.h"
#include "lib/stress/host.h"
#include "lib/stress/types.h"

enum { MOST_ROWS_SHOWN = 64 };

static const struct {
  const char *name;
  pkmi_kind kind;
} types[] = {
    [PKM_F32] = {"f32", PKMI_F32}, [PKM_I32] = {"i32", PKMI_I32}, [PKM_U32] = {"u32", PKMI_U32},
    [PKM_F64] = {"f64", PKMI_F64}, [PKM_I64] = {"i64", PKMI_I64}, [PKM_U64] = {"u64", PKMI_U64},
};

void stress_describe(const stress_options *options, const stress_round *round, const stress_trial *trial,
                     char text[STEP_TEXT]) {
  stress_api api = round->tested->api;
  char launch[64] = "";
  char spins[32] = "";
  char n[32] = "";
  if (round->tested->subject.device == PKM_CPU) {
    (void)snprintf(launch, sizeof launch, ", %u threads", trial->threads);
  } else if (api != BY_LIBRARY) {
    (void)snprintf(launch, sizeof launch, ", %u blocks of %u threads", trial->blocks, trial->threads);
  }
  if (api == BY_TRY_OFFER_N) (void)snprintf(spins, sizeof spins, ", max_spins %u", trial->max_spins);
  if (!accumulates(round->tested)) (void)snprintf(n, sizeof n, ", n = %u", round->n);
  if (accumulates(round->tested) && round->copies > 1) (void)snprintf(n, sizeof n, ", copies: %u", round->copies);
  (void)snprintf(
      text, STEP_TEXT,
      "  round %" PRIu64
      ": %s, pattern %s, %s%s, rows: %u, cells: %u\n"
      "  trial %" PRIu64
      ": batches: %u%s%s%s%s%s%s\n"
      "  repeat with: %s --seed %" PRIu64 " --size %s --only %s --pattern %s --replay %" PRIu64 ":%" PRIu64 "\n",
      round->number, round->tested->name, round->pattern->name, types[round->type].name, n, round->rows, round->cells,
      trial->number, trial->batch_count, launch, spins,
      trial->delay_seed && api != BY_USER && api != BY_LIBRARY ? ", delays" : "",
      trial->background_load ? ", background load" : "", trial->as_points && api == BY_LIBRARY ? ", as points" : "",
      trial->fits_digits ? ", fitted digits" : "", options->program, options->seed, round->size->name,
      round->tested->name, round->pattern->name, round->number, trial->number);
}

static void print_value(pkm_type type, uint64_t bits) {
  if (is_float(type)) {
    STRESS_PRINT("%.*g (0x%0*" PRIx64 ")\n", type == PKM_F32 ? 9 : 17, as_double(type, bits),
                 2 * (int)value_bytes(type), bits);
  } else if (is_signed(type)) {
    STRESS_PRINT("%" PRId64 "\n", as_signed(type, bits));
  } else {
    STRESS_PRINT("%" PRIu64 "\n", bits);
  }
}

static void print_row(pkm_type type, uint64_t row, uint64_t bits) {
  STRESS_PRINT("row %" PRIu64 ", value ", row);
  print_value(type, bits);
}

/* One word of the header's cell, or one result. */
static void print_sum(const stress_round *round, const char *label, uint32_t rank, uint64_t bits) {
  const stress_case *tested = round->tested;
  int op = tested->request.count ? tested->request.ops[rank] : tested->subject.op;
  STRESS_PRINT("    %-8s ", label);
  if (tested->api == BY_ADD || op == PKM_MIN) {
    STRESS_PRINT("0x%016" PRIx64 "\n", bits);
  } else {
    print_value(op == PKM_COUNT || op == COUNT_ROWS ? PKM_I64 : total_type(round), bits);
  }
}

static void print_word(const stress_round *round, const char *label, pkm_wide word) {
  const pkm_stress_subject *subject = &round->tested->subject;
  int mode = subject->wide ? PKMI_WIDE : PKMI_NARROW;
  STRESS_PRINT("    %-8s 0x%016llx", label, word.hi);
  if (subject->wide) STRESS_PRINT("%016llx", word.lo);
  STRESS_PRINT(pkm_wide_is_empty(word) ? ": empty\n" : ": ");
  if (pkm_wide_is_empty(word)) return;
  uint64_t top_bits = pkmi_value(mode, types[round->type].kind, subject->op, word);
  print_row(round->type, (uint64_t)pkmi_row(mode, subject->op, word), top_bits >> (64 - 8 * value_bytes(round->type)));
}

static void print_mismatch(const stress_round *round, const stress_mismatch *mismatch) {
  STRESS_PRINT("  cell %u, slot %u (wrong slots in all: %" PRIu64 ")\n", mismatch->cell, mismatch->rank,
               mismatch->slots);
  if (accumulates(round->tested)) {
    print_sum(round, "expected", mismatch->rank, mismatch->expected.hi);
    print_sum(round, "actual", mismatch->rank, mismatch->actual.hi);
  } else {
    print_word(round, "expected", mismatch->expected);
    print_word(round, "actual", mismatch->actual);
  }
}

static void print_input(const stress_round *round, const stress_input *input) {
  STRESS_PRINT("smallest failing input found: rows: %u, cells: %u, offers of each row: %u\n", input->rows, input->cells,
               round->copies);
  for (uint32_t i = 0; i < at_most(input->rows, MOST_ROWS_SHOWN); i++) {
    STRESS_PRINT("    cell %u, ", input->cell[i]);
    print_row(round->type, input->first_row + i, value_at(round->type, input->value, i));
  }
  if (input->rows > MOST_ROWS_SHOWN) STRESS_PRINT("    and %u more\n", input->rows - MOST_ROWS_SHOWN);
}

void stress_report_failure(stress_failure *failure, double shrink_seconds) {
  STRESS_PRINT("MISMATCH\n%s", failure->description);
  print_mismatch(failure->round, &failure->mismatch);
  (void)fflush(stress_out());
  if (shrink_seconds == 0) return;
  stress_shrink(failure, shrink_seconds);
  print_input(failure->round, &failure->input);
  print_mismatch(failure->round, &failure->mismatch);
}
