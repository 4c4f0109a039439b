/* Implements pkm_stress_main: checks a user's description of a reduction, and stress-tests it as the only case. */
#include <stdio.h>
#include <string.h>

#include "lib/stress/campaign.h"
#include "lib/stress/random.h"
#include "lib/stress/types.h"

enum { MOST_SUBJECT_BYTES = 4096, MOST_CELL_BYTES = 1 << 16 };

static const char *subject_error(const pkm_stress_subject *subject) {
  pkm_type type = subject->type;
  int op = subject->op & ~PKM_PROPAGATE_NAN;
  if ((unsigned)subject->device > PKM_CUDA) return "subject.device is not a pkm_device";
  if (!is_float(type) && !is_signed(type) && type != PKM_U32 && type != PKM_U64) {
    return "subject.type is not a 32- or 64-bit float or integer";
  }
  if ((unsigned)op > PKM_LAST) return "subject.op is not an operation";
  if (op != subject->op && op >= PKM_FIRST) return "subject.op: first and last cannot propagate NaN";
  if (subject->n > PKM_MAX_N) return "subject.n is above PKM_MAX_N";
  if (subject->wide > 1) return "subject.wide is not 0 or 1";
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
  tested->subject.wide |= value_bytes(subject->type) == 8;
  return error;
}

int pkm_stress_main(const pkm_stress_subject *subject, int argc, char **argv) {
  stress_case tested;
  const char *error = stress_case_of(subject, &tested);
  if (!error) return stress_command(&tested, 1, argc, argv);
  (void)fprintf(stderr, "stress: %s\n", error);
  return STRESS_REFUSED;
}
