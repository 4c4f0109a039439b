/* Implements pkm_stress_main: checks a user's description of a reduction, and stress-tests it as the only case. */
#include <stdio.h>
#include <string.h>

#include "lib/stress/campaign.h"
#include "lib/stress/host.h"
#include "lib/stress/random.h"
#include "lib/stress/types.h"

enum { MOST_SUBJECT_BYTES = 4096, MOST_CELL_BYTES = 1 << 16 };

static int64_t read_total_f32(const void *table, uint64_t cells, uint64_t slot, void *value) {
  (void)cells;
  *(float *)value = pkm_total_f32((const pkm_sum_f32 *)table + slot);
  return 0;
}

static int64_t read_total_f64(const void *table, uint64_t cells, uint64_t slot, void *value) {
  (void)cells;
  *(double *)value = pkm_total_f64((const pkm_sum_f64 *)table + slot);
  return 0;
}

static const char *selection_error(const pkm_stress_subject *subject, int op) {
  if ((unsigned)op > PKM_LAST) return "subject.op is not min, max, first, last or sum";
  if (op != subject->op && op >= PKM_FIRST) return "subject.op: first and last cannot propagate NaN";
  if (subject->n > PKM_MAX_N) return "subject.n is above PKM_MAX_N";
  return subject->wide > 1 ? "subject.wide is not 0 or 1" : NULL;
}

static const char *sum_error(const pkm_stress_subject *subject) {
  if (!is_float(subject->type)) return "subject.type must be PKM_F32 or PKM_F64 for a sum";
  if (subject->n > 1) return "subject.n is for a selection";
  if (subject->wide) return "subject.wide is for a selection";
  return subject->op == PKM_SUM || subject->read ? NULL : "subject.op: a sum that propagates NaN needs subject.read";
}

static const char *subject_error(const pkm_stress_subject *subject) {
  pkm_type type = subject->type;
  int op = subject->op & ~PKM_PROPAGATE_NAN;
  if ((unsigned)subject->device > PKM_CUDA) return "subject.device is not a pkm_device";
  if (!is_float(type) && !is_signed(type) && type != PKM_U32 && type != PKM_U64) {
    return "subject.type is not a 32- or 64-bit float or integer";
  }
  const char *error = op == PKM_SUM ? sum_error(subject) : selection_error(subject, op);
  if (error) return error;
  if (!subject->reduce) return "subject.reduce is NULL";
  if (!subject->read != !subject->cell_bytes) return "subject.read and subject.cell_bytes must be given together";
  if (subject->cell_bytes > MOST_CELL_BYTES) return "subject.cell_bytes is above 65536";
  if (subject->clear && !subject->read) return "subject.clear needs subject.read";
  return NULL;
}

const char *stress_case_of(const pkm_stress_subject *subject, stress_case *tested) {
  static const char zeros[MOST_SUBJECT_BYTES];
  const size_t first_size = offsetof(pkm_stress_subject, clear) + sizeof subject->clear;
  if (!subject) return "subject is NULL";
  if (subject->size < first_size || subject->size > MOST_SUBJECT_BYTES) {
    return "subject.size is not the struct's sizeof";
  }
  size_t known = at_most(subject->size, sizeof *subject);
  if (memcmp((const char *)subject + known, zeros, subject->size - known) != 0) {
    return "subject sets a field that this release does not have";
  }
  *tested = (stress_case){.name = "subject", .api = BY_USER};
  memcpy(&tested->subject, subject, known);
  const char *error = subject_error(&tested->subject);
  tested->most_n = tested->subject.n = (uint32_t)at_least(subject->n, 1);
  if (!accumulates(tested)) {
    tested->subject.wide |= value_bytes(subject->type) == 8;
  } else if (!subject->read) {
    /* By their totals, since a kernel that skips zeros or NaNs is right, and leaves other flags. */
    tested->subject.read = subject->type == PKM_F32 ? read_total_f32 : read_total_f64;
    tested->subject.cell_bytes = sum_bytes(subject->type);
  }
  return error;
}

int pkm_stress_main(const pkm_stress_subject *subject, int argc, char **argv) {
  stress_case tested;
  const char *error = stress_case_of(subject, &tested);
  if (!error) return stress_command(&tested, 1, argc, argv);
  STRESS_COMPLAIN("stress: %s\n", error);
  return STRESS_REFUSED;
}
