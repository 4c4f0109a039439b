/* One-shot sums in pairs of doubles, and the paths inside their kernels. check_request also takes pairs through the
 * cases of rounding_test.c and aggregate_test.c. */
#include "lib/core/ops.h"
#include "tests/support/request.h"

static pkmi_request_state state_of(const answer *actual) {
  return *(const pkmi_request_state *)download(ON_GPU, actual->workspace, sizeof(pkmi_request_state));
}

/* The CPU is the oracle, and shows what an H100 would plan. */
static answer check_pairs(backend on, const request *q, int is_sparse) {
  taking_pairs = WHEREVER_POSSIBLE;
  answer actual = run_request(on, q);
  CHECK(step_count >= 1 && steps[0].kernels == PKMI_PAIRS);
  CHECK_EQUAL(steps[0].pairs.is_sparse, is_sparse);
  if (on == ON_GPU || q->rows.cells < 1000) {
    answer expected = q->rows.cells < 1000 ? exact_answer(q) : run_request(ON_CPU, q);
    check_answer(q, &actual, &expected);
  }
  taking_pairs = AS_PLANNED;
  return actual;
}

TEST_ON_BOTH(Pairs, EverySourceTypeAndSizeOfTableMatchesTheCpu) {
  const pkm_type types[] = {PKM_F32, PKM_F64, PKM_BF16, PKM_F16, PKM_I64, PKM_U64, PKM_I16};
  const int64_t fill = 0x0102030405060708;
  uint64_t seed = 1;
  for (unsigned round = 0; round < (on == ON_GPU ? 252U : 24) && !test_has_failed(); round++) {
    size_t mark = memory_mark();
    unsigned source = round % 4;
    unsigned size = round / 4 % 3;
    int nan = below(&seed, 2) ? PKM_PROPAGATE_NAN : 0;
    request q = {.name = "pairs",
                 .rows = {.type = types[round % 7], .features = source == 1 ? 3 : 1, .skew = round % 3},
                 .count = 1 + (unsigned)below(&seed, 4),
                 .asks = {{.op = (below(&seed, 2) ? PKM_SUM : PKM_MEAN) | nan, .fill = round % 5 ? NULL : &fill},
                          {.op = PKM_COUNT},
                          {.op = PKM_SUM | nan, .as = PKM_F64},
                          {.op = PKM_MEAN | nan, .as = PKM_BF16}}};
    scenario *s = &q.rows;
    uint64_t indices = (size == 0 ? 1ULL : size == 1 ? 20 : 1000) * LINE;
    s->rows = 32 + below(&seed, size == 1 ? 400000 : 20000);
    s->cells = indices * s->features;
    s->index = make_index(&seed, PKM_I32, s->rows, indices, (index_pattern)below(&seed, INDEX_PATTERNS));
    s->values = make_summands(&seed, s->type, s->rows * s->features, (summand_pattern)below(&seed, SUMMAND_PATTERNS));
    s->valid = below(&seed, 2) ? make_mask(&seed, s->rows) : NULL;
    if (source == 2) move_to_points(s);
    if (source == 3) move_to_offsets(s, PKM_I64);
    if (s->index.type) add_out_of_range(&seed, s->index, s->rows, s->canvas ? CATEGORIES : indices);
    note("round %u", round);
    int has_counts = q.count == 4 || q.asks[0].fill || pkmi_plain_op(q.asks[0].op) == PKM_MEAN;
    check_pairs(on, &q, size == 2 && (is_float(s->type) || (size_of(s->type) == 8 && has_counts)));
    release_to(mark);
  }
}

TEST_ON_BOTH(Pairs, RowsAreCountedInASparseTableAndInADenseOne) {
  uint64_t seed = 2;
  for (unsigned round = 0; round < 2 * INDEX_PATTERNS; round++) {
    request q = {.name = "counts",
                 .rows = {.cells = round % 2 ? 300007 : 997, .rows = 20011},
                 .count = 2,
                 .asks = {{.op = PKM_COUNT}, {.op = PKM_ANY}}};
    q.rows.index = make_index(&seed, PKM_U32, q.rows.rows, q.rows.cells, (index_pattern)(round / 2));
    check_pairs(on, &q, round % 2 != 0);
  }
}

/* No order of additions fits any of these in two doubles. Only a result that the lost bits could change is redone. */
TEST_ON_BOTH(Pairs, AResultIsAddedAgainInDigitsOnlyIfItIsLeftOpen) {
  static const struct {
    const char *name;
    pkm_type type;
    int is_open;
    long double values[5];
  } cases[] = {
      {"far from a tie", PKM_F64, 0, {1, 0x1p-70L, 0x1p-140L, 0x1p-210L, 0}},
      {"just above a tie", PKM_F64, 1, {1, 0x1p-53L, 0x1p-140L, 0x1p-210L, 0}},
      {"below a tie by more than was lost", PKM_F32, 0, {0x1p100L, 0x3p76L, -0x1p10L, -0x1p-60L, -0x1p-130L}},
      {"overflow on the way", PKM_F64, 1, {1e308, 1e308, -1e308, 0, 0}},
  };
  enum { ROWS = 4000 };
  for (size_t i = 0; i < 2 * COUNT_OF(cases); i++) {
    __typeof__(&cases[0]) c = &cases[i / 2];
    void *values = filled(ON_CPU, 0, ROWS * size_of(c->type));
    for (uint64_t k = 0; k < COUNT_OF(c->values); k++) put_number(c->type, values, k * 701, c->values[k]);
    request q = {.name = c->name,
                 .rows = {.type = c->type, .cells = i % 2 ? 300007 : 3, .rows = ROWS, .values = values},
                 .count = 1,
                 .asks = {{.op = PKM_SUM}}};
    q.rows.index = (pkm_column){filled(ON_CPU, 1, ROWS), PKM_U8};
    answer actual = check_pairs(on, &q, i % 2 != 0);
    note("%s", c->name);
    if (on == ON_GPU) CHECK(state_of(&actual).marks != 0 && state_of(&actual).is_spoiled == (pkmi_u32)c->is_open);
  }
}
