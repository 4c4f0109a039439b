/* What packmin.stress calls through ctypes. None of it is public: the two files change together. */
#include <stdlib.h>
#include <string.h>

#include "lib/stress/campaign.h"
#include "lib/stress/host.h"
#include "lib/stress/types.h"

typedef struct {
  int on_gpu, type, op, n, wide;
  int is_plain; /* the table has each slot's row as an int64 and then each slot's value; or for a sum, each total */
  stress_reduce_fn *reduce;
  void (*on_mismatch)(uint32_t rows, const uint32_t *cell, const void *value, uint64_t first_row, uint32_t copies);
  void (*on_end)(int status, const char *report); /* it does not return from a status of STRESS_FAILED */
} request;

PKMI_EXPORT void pkmi_stress_run(const request *given, int argc, char **argv);
PKMI_EXPORT void pkmi_stress_stop(int stops);

static request asked;

static int is_sum(void) { return pkmi_plain_op(asked.op) == PKM_SUM; }

static size_t rows_bytes(uint64_t cells) { return is_sum() ? 0 : cells * (size_t)asked.n * sizeof(int64_t); }

static int64_t read_plain(const void *table, uint64_t cells, uint64_t slot, void *value) {
  size_t bytes = value_bytes((pkm_type)asked.type);
  memcpy(value, (const char *)table + rows_bytes(cells) + slot * bytes, bytes);
  return is_sum() ? 0 : ((const int64_t *)table)[slot];
}

/* The values start as the worst that there are, as a kernel that compares them expects. */
static void clear_plain(void *table, uint64_t cells) {
  pkm_type type = (pkm_type)asked.type;
  int is_max = pkmi_plain_op(asked.op) == PKM_MAX;
  uint64_t sign = sign_bit(type);
  uint64_t highest = is_float(type) ? infinity_bits(type) : is_signed(type) ? sign - 1 : 2 * sign - 1;
  uint64_t lowest = is_float(type) ? infinity_bits(type) | sign : is_signed(type) ? sign : 0;
  for (uint32_t slot = 0; slot < cells * (uint64_t)asked.n; slot++)
    set_value(type, (char *)table + rows_bytes(cells), slot, is_max ? lowest : highest);
}

static void pass_mismatch(const stress_round *round, const stress_input *smallest) {
  asked.on_mismatch(smallest->rows, smallest->cell, smallest->value, smallest->first_row, round->copies);
}

static void pass_fatal(const char *report) { asked.on_end(STRESS_FAILED, report); }

void pkmi_stress_run(const request *given, int argc, char **argv) {
  asked = *given;
  pkm_stress_subject subject = {sizeof subject,        asked.on_gpu ? PKM_CUDA : PKM_CPU,
                                (pkm_type)asked.type,  asked.op,
                                (uint32_t)asked.n,     (uint32_t)asked.wide,
                                .reduce = asked.reduce};
  if (asked.is_plain) {
    subject.cell_bytes = rows_bytes(1) + (size_t)asked.n * value_bytes(subject.type);
    subject.read = read_plain;
    subject.clear = is_sum() ? NULL : clear_plain;
  }
  char *text = NULL;
  size_t length = 0;
  stress_host.on_mismatch = pass_mismatch;
  stress_host.on_fatal = pass_fatal;
  stress_host.text = open_memstream(&text, &length);
  if (!stress_host.text) stress_fail("open_memstream", "out of memory");
  int status = pkm_stress_main(&subject, argc, argv);
  (void)fclose(stress_host.text);
  asked.on_end(status, text);
  free(text);
}

void pkmi_stress_stop(int stops) { __atomic_store_n(&stress_host.stops, stops, __ATOMIC_RELAXED); }
