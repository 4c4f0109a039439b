/* pkm_aggregate against the exact oracle: its ops, types, sources and targets, and what it refuses in the data. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "tests/support/request.h"

static const int OPS[] = {PKM_COUNT,
                          PKM_ANY,
                          PKM_SUM,
                          PKM_MEAN,
                          PKM_VAR,
                          PKM_STD,
                          PKM_SUM | PKM_PROPAGATE_NAN,
                          PKM_MEAN | PKM_PROPAGATE_NAN,
                          PKM_VAR | PKM_PROPAGATE_NAN,
                          PKM_STD | PKM_PROPAGATE_NAN};

static int takes(int op, pkm_type type, pkm_type as) {
  int plain = op & ~PKM_PROPAGATE_NAN;
  int counts = op == PKM_COUNT || op == PKM_ANY;
  if (type == PKM_NO_TYPE && !counts) return 0;
  if (as == PKM_NO_TYPE || is_float(as)) return 1;
  if (as == PKM_TIME64) return type == as && !counts && plain != PKM_VAR;
  return counts || (plain == PKM_SUM && !has_nan(type));
}

static ask any_total(uint64_t *seed, int op, pkm_type as, target into) {
  static const uint64_t fill = 0x4142434445464748;
  int plain = op & ~PKM_PROPAGATE_NAN;
  unsigned ddof = plain == PKM_VAR || plain == PKM_STD ? (unsigned)below(seed, 3) : 0;
  return (ask){.op = op, .into = into, .as = as, .ddof = ddof, .fill = below(seed, 3) ? NULL : &fill};
}

static const void *any_values(uint64_t *seed, pkm_type type, uint64_t count) {
  uint64_t pattern = below(seed, SUMMAND_PATTERNS + VALUE_PATTERNS);
  return pattern < SUMMAND_PATTERNS ? make_summands(seed, type, count, (summand_pattern)pattern)
                                    : make_values(seed, type, count, (value_pattern)(pattern - SUMMAND_PATTERNS));
}

TEST_ON_BOTH(Aggregate, EveryOpTakesEveryTypeToEveryResultType) {
  uint64_t seed = 1;
  for (unsigned round = 0; round < (PKM_TIME64 + 1) * COUNT_OF(OPS) * TARGETS; round++) {
    size_t mark = memory_mark();
    request q = {.rows = {.type = (pkm_type)(round % (PKM_TIME64 + 1)), .cells = 61, .rows = 700}};
    int op = OPS[round / (PKM_TIME64 + 1) % COUNT_OF(OPS)];
    q.rows.index = make_index(&seed, PKM_U8, q.rows.rows, q.rows.cells, HOT);
    q.rows.values = any_values(&seed, q.rows.type, q.rows.rows);
    for (pkm_type as = PKM_NO_TYPE; as <= PKM_TIME64; as++) {
      if (takes(op, q.rows.type, as))
        q.asks[q.count++] = any_total(&seed, op, as, (target)(round / (PKM_TIME64 + 1) / COUNT_OF(OPS)));
    }
    if (q.count) check_request(on, &q);
    release_to(mark);
  }
}

static void fill_source(uint64_t *seed, scenario *s, pkm_source_kind kind) {
  const uint64_t first_rows[] = {0, 0, 50, 1ULL << 40};
  uint64_t limit = s->cells / features_of(s);
  pkm_type type = (pkm_type)(PKM_I8 + below(seed, 8));
  s->first_row = first_rows[below(seed, kind == PKM_BY_OFFSETS && size_of(type) < 8 ? 3 : 4)];
  s->skew = (unsigned)below(seed, 4);
  s->valid = below(seed, 3) ? NULL : make_mask(seed, s->rows);
  s->out_of_range = (pkm_out_of_range)below(seed, 3);
  s->index = make_index(seed, kind == PKM_BY_INDEX ? type : PKM_I32, s->rows, limit,
                        (index_pattern)below(seed, INDEX_PATTERNS));
  if (kind == PKM_BY_PIXEL) move_to_points(s);
  if (kind == PKM_BY_OFFSETS) move_to_offsets(s, type);
  if (s->index.type && below(seed, 2)) add_out_of_range(seed, s->index, s->rows, s->canvas ? CATEGORIES : limit);
}

static ask any_ask(uint64_t *seed, const scenario *s, target into) {
  ask a = below(seed, 4) ? any_total(seed, OPS[below(seed, COUNT_OF(OPS))], PKM_NO_TYPE, into)
                         : (ask){.op = EVERY_OP[below(seed, 6)], .into = into};
  if (below(seed, 5) == 0) a = (ask){.op = below(seed, 2) ? PKM_COUNT : PKM_ANY, .into = into, .counts_rows = 1};
  if (!a.counts_rows && below(seed, 4) == 0) {
    pkm_type type = (pkm_type)(1 + below(seed, PKM_TIME64));
    a.values = (pkm_column){any_values(seed, type, s->rows * features_of(s)), type};
  }
  return a;
}

/* The oracle answers each ask alone, so a result that depended on the others would be wrong. */
TEST_ON_BOTH(Aggregate, AnyMixOfReductionsOfAnySourceMatchesTheOracle) {
  const uint64_t sizes[] = {0, 1, 33, 1031, 9001, 40009, 150001};
  const unsigned features[] = {0, 1, 1, 2, 5, 1, 67, 600};
  uint64_t seed = 2;
  for (unsigned round = 0; round < 336; round++) {
    size_t mark = memory_mark();
    char name[20];
    (void)snprintf(name, sizeof name, "round %u", round);
    request q = {.name = name,
                 .rows = {.type = (pkm_type)(1 + below(&seed, PKM_TIME64)), .features = features[round % 8]},
                 .threads = 1 + below(&seed, 5)};
    scenario *s = &q.rows;
    pkm_source_kind kind = (pkm_source_kind)(round % 3);
    s->rows = (sizes[round % 7] + features_of(s) - 1) / features_of(s);
    s->cells =
        features_of(s) * (kind == PKM_BY_PIXEL ? LINE : 1 + below(&seed, below(&seed, 2) ? 5 : 9000 / features_of(s)));
    if (s->cells > 100000) s->cells = (uint64_t)LINE * (s->features = 33);
    s->values = any_values(&seed, s->type, s->rows * features_of(s));
    fill_source(&seed, s, kind);
    q.split = below(&seed, 3) ? 0 : below(&seed, s->rows);
    for (uint64_t count = 1 + below(&seed, s->rows * features_of(s) > 10000 ? 3 : PKM_MAX_REDUCTIONS); q.count < count;
         q.count++)
      q.asks[q.count] = any_ask(&seed, s, (target)(q.split ? 1 + below(&seed, 2) : below(&seed, TARGETS)));
    check_request(on, &q);
    release_to(mark);
  }
}

TEST_ON_BOTH(Aggregate, ATableOfNoCellsStillReportsItsRows) {
  const int64_t zeros[] = {0, 0, 0};
  for (unsigned round = 0; round < 4 * TARGETS; round++) {
    target into = (target)(round / 4);
    request q = {.rows = {.type = PKM_F64, .values = zeros, .rows = round % 2 * 3ULL},
                 .count = 3,
                 .asks = {{PKM_VAR, into}, {PKM_COUNT, into, .counts_rows = 1}, {PKM_MIN, into}}};
    *(round & 2 ? &q.rows.offsets : &q.rows.index) = (pkm_column){zeros, PKM_I64};
    check_request(on, &q);
    q.asks[0] = q.asks[2];
    q.count = 1;
    check_request(on, &q);
  }
}

/* A one-shot call chooses its digits from a sample of the rows, which row 1 is not in. */
TEST_ON_BOTH(Aggregate, OneOutlierOfAnyExponentIsAddedExactly) {
  enum { ROWS = 40000 };
  const int ops[] = {PKM_SUM, PKM_MEAN, PKM_VAR};
  for (pkm_type type = PKM_F32; type <= PKM_F64; type++) {
    void *values = allocate(ON_CPU, ROWS * size_of(type));
    for (uint64_t i = 0; i < ROWS; i++) put_number(type, values, i, 1);
    request q = {.rows = {.type = type, .cells = 1, .rows = ROWS, .values = values}, .count = 1, .threads = 1};
    q.rows.index = (pkm_column){filled(ON_CPU, 0, ROWS), PKM_U8};
    int most = type == PKM_F32 ? 127 : 1023;
    for (int exponent = 1 - most - precision_of(type); exponent <= most; exponent += abs(exponent) < 130 ? 3 : 61) {
      size_t mark = memory_mark();
      char name[24];
      (void)snprintf(name, sizeof name, "exponent %d", exponent);
      q.name = name;
      put_number(type, values, 1, ldexpl(1.5L, exponent));
      for (unsigned i = 0; i < COUNT_OF(ops); i++) {
        q.asks[0] = (ask){.op = ops[i], .as = PKM_F64};
        check_request(on, &q);
      }
      release_to(mark);
    }
  }
}

TEST_ON_BOTH(Aggregate, AnOverflowOutranksRowsOutOfRangeWhichTheMessageStillNames) {
  scenario s = {.type = PKM_I64, .cells = 2, .rows = 4, .values = (int64_t[]){INT64_MAX, 1, 1, 1}};
  s.index = (pkm_column){(int32_t[]){1, 1, 9, 9}, PKM_I32};
  pkm_context context = context_on(on);
  pkm_source source = source_on(on, &s, 0, s.rows);
  pkm_result result = {.size = sizeof result, .values = filled(on, 0, 16)};
  pkm_reduction sum = {.size = sizeof sum, .values = values_on(on, &s, 0, s.rows), .op = PKM_SUM, .result = &result};
  CHECK_EQUAL(aggregate(&context, &source, &sum, 1), PKM_OVERFLOW);
  CHECK_EQUAL(last_error.lowest_row, 1);
  CHECK_EQUAL(last_error.row_count, 2);
  CHECK_CONTAINS(last_error.message,
                 "first in cell 1; also, the index or category is out of range in 2 rows, first in row 2");
  CHECK_OK(pkm_finish(&context, &last_error));
}

/* A table of sums with two digits from 1.0's, a table of counts and a table of words, all in one allocation. */
typedef struct {
  pkm_sums sums, counts;
  pkm_table best;
  pkm_reduction reductions[3];
  size_t added_bytes, bytes;
} tables;

static void open_tables(backend on, const scenario *s, tables *t) {
  const float one = 1;
  size_t bytes = 0;
  t->sums = (pkm_sums){.size = sizeof t->sums, .cells = s->cells, .type = PKM_F32, .op = PKM_VAR};
  CHECK_OK(
      pkm_fit_sums(NULL, (pkm_column){&one, PKM_F32}, 1, 1, NULL, &t->sums.first_digit, &t->sums.digits, &last_error));
  t->sums.digits++;
  CHECK_OK(pkm_sums_bytes(&t->sums, &bytes, &last_error));
  t->added_bytes = bytes + s->cells * 8;
  t->bytes = t->added_bytes + s->cells * 8;
  char *words = t->sums.words = filled(on, 0, t->bytes);
  t->counts = (pkm_sums){.size = sizeof t->counts, .words = words + bytes, .cells = s->cells, .op = PKM_COUNT};
  t->best = (pkm_table){.size = sizeof t->best, .words = words + t->added_bytes, .cells = s->cells, .type = PKM_F32};
  pkm_context context = context_on(on);
  CHECK_OK(pkm_clear(&context, &t->best, &last_error));
  pkm_column values = values_on(on, s, 0, s->rows);
  t->reductions[0] = (pkm_reduction){.size = sizeof(pkm_reduction), .sums = &t->counts};
  t->reductions[1] = (pkm_reduction){.size = sizeof(pkm_reduction), .values = values, .table = &t->best};
  t->reductions[2] = (pkm_reduction){.size = sizeof(pkm_reduction), .values = values, .sums = &t->sums};
}

/* One for each kernel that adds. */
static const scenario SIZES[] = {
    {.cells = 7, .rows = 100}, {.cells = 50, .rows = 300007}, {.cells = 100003, .rows = 2200003}};

TEST_ON_BOTH(Aggregate, AValueThatLacksADigitChangesNoCountOrSumUnlessItIsMasked) {
  uint64_t seed = 3;
  for (unsigned round = 0; round < 2 * COUNT_OF(SIZES); round++) {
    size_t mark = memory_mark();
    scenario s = SIZES[round / 2];
    float *values = make_summands(&seed, s.type = PKM_F32, s.rows, WITH_SPECIALS);
    uint8_t *valid = filled(ON_CPU, 1, s.rows);
    values[s.rows - 2] = round % 2 ? 1e-30F : 1e30F;
    valid[s.rows - 2] = 0;
    s.values = values;
    s.valid = valid;
    s.index = make_index(&seed, PKM_U32, s.rows, s.cells, UNIFORM);
    note("round %u", round);
    tables t;
    open_tables(on, &s, &t);
    pkm_context context = context_on(on);
    pkm_source masked = source_on(on, &s, 0, s.rows);
    pkm_source whole = masked;
    whole.valid = NULL;
    CHECK_OK(aggregate(&context, &masked, t.reductions, 3));
    const void *before = download(on, t.sums.words, t.added_bytes);
    CHECK_EQUAL(aggregate(&context, &whole, t.reductions, 3), PKM_NEEDS_DIGITS);
    CHECK_CONTAINS(last_error.message, "pkm_fit_sums");
    CHECK(memcmp(download(on, t.sums.words, t.added_bytes), before, t.added_bytes) == 0);

    /* The refusal was that call's alone. */
    CHECK_OK(aggregate(&context, &masked, t.reductions, 3));
    const uint64_t *counts = download(on, t.counts.words, s.cells * 8);
    uint64_t counted = 0;
    for (uint64_t cell = 0; cell < s.cells; cell++) counted += counts[cell];
    CHECK_EQUAL(counted, 2 * (s.rows - 1));
    release_to(mark);
  }
}

TEST_ON_BOTH(Aggregate, OffsetsThatFallOrAreNegativeChangeNoTable) {
  uint64_t seed = 4;
  for (unsigned round = 0; round < 3 * COUNT_OF(SIZES); round++) {
    size_t mark = memory_mark();
    scenario s = SIZES[round / 3];
    s.values = make_summands(&seed, s.type = PKM_F32, s.rows, ORDINARY);
    s.index = make_index(&seed, PKM_I32, s.rows, s.cells, UNIFORM);
    move_to_offsets(&s, round % 2 ? PKM_I32 : PKM_I64);
    const uint64_t places[] = {0, s.cells / 2, s.cells};
    put_number(s.offsets.type, (void *)s.offsets.data, places[round % 3], round % 3 ? 1 : -1);
    note("round %u", round);
    tables t;
    open_tables(on, &s, &t);
    pkm_context context = context_on(on);
    pkm_source source = source_on(on, &s, 0, s.rows);
    const void *before = download(on, t.sums.words, t.bytes);
    for (size_t first = 0; first < 3; first++) {
      CHECK_EQUAL(aggregate(&context, &source, t.reductions + first, first ? 1 : 3), PKM_BAD_ARGUMENT);
      CHECK_CONTAINS(last_error.message, "offsets must not fall or be negative");
    }
    CHECK(memcmp(download(on, t.sums.words, t.bytes), before, t.bytes) == 0);
    release_to(mark);
  }
}

TEST(Aggregate, AOneShotF32SumNeedsAtMost48BytesACellAnd64MiB) {
  uint64_t seed = 5;
  for (unsigned round = 0; round < 20000; round++) {
    pkm_context context = {.size = sizeof context, .device = (pkm_device)(round % 2), .threads = below(&seed, 300)};
    pkm_source source = {.size = sizeof source,
                         .rows = below(&seed, 2ULL << below(&seed, 37)),
                         .cells = below(&seed, 2ULL << below(&seed, 32)),
                         .index.type = PKM_I64};
    pkm_result totals = {.size = sizeof totals};
    pkm_reduction sum = {.size = sizeof sum, .values.type = PKM_F32, .op = PKM_SUM, .result = &totals};
    size_t bytes = SIZE_MAX;
    note("%lu rows, %lu cells, %lu threads, device %d", source.rows, source.cells, context.threads, context.device);
    CHECK_OK(pkm_aggregate_workspace_bytes(&context, &source, &sum, 1, &bytes, &last_error));
    if (!CHECK(bytes <= 48 * source.cells + (64 << 20))) return;
  }
}
