/* A checked dense call, and the family of states that it combines. */
#ifndef LIB_CORE_DENSE_JOB_H
#define LIB_CORE_DENSE_JOB_H

#include <packmin/detail/dense/shape.h>

#include "lib/core/columns.h"
#include "lib/core/ops.h"

/* What is combined: a word of either width, or a sum or product. */
typedef enum { PKMI_NARROW_WORDS, PKMI_WIDE_WORDS, PKMI_FLOATS, PKMI_DOUBLES, PKMI_INTEGERS } pkmi_family;

/* Either may be NULL. */
typedef struct {
  void *values;
  int64_t *columns;
} pkmi_results;

typedef struct {
  const void *data; /* the first column of the range */
  pkm_type type;
  int op;
  unsigned n;
  pkmi_u64 rows, length, pitch;
  pkmi_u64 first_column; /* the number of that column */
  pkmi_u64 fill;         /* raw */
  const void *carry_values;
  const int64_t *carry_columns;
  pkmi_results running; /* rows x length */
  pkmi_results totals;  /* rows x n */
} pkmi_dense_job;

/* The longest strip that top-n's tournament holds. */
enum { PKMI_LONGEST_TOP_STRIP = 79 };

PKMI_INLINE int pkmi_has_words(pkmi_family family) { return family <= PKMI_WIDE_WORDS; }

PKMI_INLINE int pkmi_family_mode(pkmi_family family) { return family == PKMI_WIDE_WORDS ? PKMI_WIDE : PKMI_NARROW; }

/* A type's two families. They are macros so that a kernel's template can test them. */
#define PKMI_ARITHMETIC_FAMILY(kind) \
  ((kind) == PKMI_F64 ? PKMI_DOUBLES : (kind) == PKMI_F32 ? PKMI_FLOATS : PKMI_INTEGERS)
#define PKMI_WORD_FAMILY(bytes) ((bytes) == 8 ? PKMI_WIDE_WORDS : PKMI_NARROW_WORDS)

PKMI_INLINE pkmi_family pkmi_job_family(const pkmi_dense_job *job) {
  if (pkmi_is_arithmetic(job->op)) return PKMI_ARITHMETIC_FAMILY(pkmi_type_kind(job->type));
  return job->length < UINT32_MAX ? PKMI_WORD_FAMILY(pkmi_type_bytes(job->type)) : PKMI_WIDE_WORDS;
}

/* Whether the order of association can change a result. A sum of times that wraps onto NaT stays there. */
PKMI_INLINE int pkmi_order_shows(const pkmi_dense_job *job) {
  return pkmi_is_arithmetic(job->op) && pkmi_type_has_nan(job->type);
}

PKMI_INLINE unsigned pkmi_state_bytes(pkmi_family family) {
  if (family == PKMI_WIDE_WORDS) return 16;
  return family == PKMI_FLOATS ? 4 : 8;
}

PKMI_INLINE unsigned pkmi_result_bytes(pkmi_family family, pkm_type type) {
  return pkmi_has_words(family) ? pkmi_type_bytes(type) : pkmi_state_bytes(family);
}

PKMI_INLINE int pkmi_job_scans(const pkmi_dense_job *job) { return job->running.values || job->running.columns; }

#endif
