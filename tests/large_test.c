/* Batches large enough for the GPU to cull, and for row numbers past 32 bits. */
#include <stdlib.h>
#include <string.h>

#include "tests/support/inputs.h"

enum {
  CULLED_ROWS = 9000011,
  CULLS = PKMI_SWEEP | PKMI_CULL_BOUNDS,
  PARTITIONS = PKMI_SAMPLE | PKMI_PARTITION | PKMI_REDUCE_BUCKETS,
  PARTITIONS_TOP_N = PKMI_SAMPLE | PKMI_PARTITION | PKMI_OWNER_LISTS,
};

static scenario culled(uint64_t *seed, unsigned round) {
  static const struct {
    pkm_type type;
    unsigned n;
    uint64_t cells;
  } shapes[] = {{PKM_F32, 1, 300007}, {PKM_F64, 1, 70001}, {PKM_U32, 4, 50021}, {PKM_TIME64, 3, 30011},
                {PKM_I32, 1, 4001},   {PKM_F16, 16, 4099}, {PKM_I64, 2, 1009}};
  scenario s = {.rows = CULLED_ROWS, .op = EVERY_OP[round % 6], .skew = round % 3, .first_row = 1000003ULL * round};
  s.type = shapes[round % COUNT_OF(shapes)].type;
  s.n = shapes[round % COUNT_OF(shapes)].n;
  s.cells = shapes[round % COUNT_OF(shapes)].cells;
  s.kernels = s.cells * s.n < 4096 ? PKMI_BLOCK_TABLES : CULLS;
  s.values = make_values(seed, s.type, s.rows, (value_pattern)(round % VALUE_PATTERNS));
  s.index = make_index(seed, round % 3 ? PKM_I32 : PKM_I64, s.rows, s.cells, (index_pattern)(round % INDEX_PATTERNS));
  return s;
}

static void check_twins(const scenario *input) {
  scenario s = *input;
  result expected = reduce(ON_CPU, &s);
  for (s.strategy = PKM_STRATEGY_AUTO; s.strategy <= PKM_STRATEGY_LOCK; s.strategy++) {
    if (s.strategy == PKM_STRATEGY_LOCK) s.kernels = CULLS; /* a block table has no locks */
    check_same(&s, reduce(ON_GPU, &s), expected);
  }
}

TEST_ON_BOTH(Large, ACulledBatchMatchesTheOracle) {
  uint64_t seed = 1;
  scenario s = culled(&seed, 0);
  s.rows = 4300037;
  s.cells = 60013;
  s.index = make_index(&seed, PKM_U32, s.rows, s.cells, SPARSE);
  check_against_oracle(on, &s);
}

/* Sorting this many rows is slow, so here the CPU, which never culls, stands in for the oracle. */
TEST_ON_GPU(Large, EveryPatternMatchesTheCpu) {
  uint64_t seed = 2;
  for (unsigned round = 0; round < VALUE_PATTERNS * INDEX_PATTERNS && !test_has_failed(); round++) {
    size_t mark = memory_mark();
    scenario s = culled(&seed, round);
    if (round % 6 == 5) add_out_of_range(&seed, s.index, s.rows, s.cells);
    check_twins(&s);
    release_to(mark);
  }
}

TEST_ON_GPU(Large, ATableTooLargeForABitPerCellMatchesTheCpu) {
  uint64_t seed = 3;
  scenario s = {.type = PKM_F32, .op = PKM_MAX, .n = 1, .cells = 2200013, .rows = 54000003, .kernels = CULLS};
  s.values = make_values(&seed, s.type, s.rows, ANY_BITS);
  s.index = make_index(&seed, PKM_U32, s.rows, s.cells, UNIFORM);
  check_twins(&s);
}

/* With `crowd`, a third of the rows go to the first that many cells. */
static void check_past_l2(uint64_t *seed, scenario s, unsigned round, index_pattern pattern, uint64_t crowd) {
  size_t mark = memory_mark();
  s.op = EVERY_OP[round % 6];
  s.first_row = round;
  s.values = make_values(seed, s.type, s.rows, (value_pattern)(round % VALUE_PATTERNS));
  s.index = make_index(seed, PKM_I32, s.rows, s.cells, pattern);
  for (uint64_t i = 0; crowd && i < s.rows; i += 3) put_bits(PKM_I32, (void *)s.index.data, i, below(seed, crowd));
  if (round % 7 == 0) add_out_of_range(seed, s.index, s.rows, s.cells);
  check_same(&s, reduce(ON_GPU, &s), reduce(ON_CPU, &s));
  release_to(mark);
}

TEST_ON_GPU(Large, TablesPastL2MatchTheCpu) {
  static const scenario shapes[] = {
      {.type = PKM_F32, .n = 1, .cells = 5000011, .rows = CULLED_ROWS, .kernels = PARTITIONS},
      {.type = PKM_F64, .n = 2, .cells = 1100009, .rows = 26000003, .kernels = PARTITIONS_TOP_N | PKMI_CULL_BOUNDS},
      {.type = PKM_F16, .n = 16, .cells = 300007, .rows = 4500007, .kernels = PARTITIONS_TOP_N},
      {.type = PKM_I64, .n = 1, .cells = 2500009, .rows = CULLED_ROWS, .kernels = PARTITIONS}};
  uint64_t seed = 4;
  for (unsigned round = 0; round < COUNT_OF(shapes) * INDEX_PATTERNS && !test_has_failed(); round++) {
    scenario s = shapes[round / INDEX_PATTERNS];
    if (round % INDEX_PATTERNS == HOT) s.kernels = PKMI_SAMPLE | PKMI_SWEEP;
    check_past_l2(&seed, s, round, (index_pattern)(round % INDEX_PATTERNS), 0);
  }
}

TEST_ON_GPU(Large, TheLongestTopNAndFullListsAndSlicedBucketsMatchTheCpu) {
  uint64_t seed = 6;
  check_past_l2(&seed,
                (scenario){.type = PKM_I32, .n = 256, .cells = 30011, .rows = 4200013, .kernels = PARTITIONS_TOP_N}, 0,
                UNIFORM, 0);
  /* Lists can fill only at the workspace's limit, which these rows just reach. */
  check_past_l2(&seed, (scenario){.type = PKM_U16, .n = 1, .cells = 16000057, .rows = 115000007, .kernels = PARTITIONS},
                10, UNIFORM, 601);
  check_past_l2(&seed, (scenario){.type = PKM_U64, .n = 1, .cells = 9000011, .rows = 5000011, .kernels = PARTITIONS}, 5,
                UNIFORM, 0);
}

/* Odd rounds have a table past L2, so their rows are grouped by index first. */
TEST_ON_GPU(Large, RowsOfFeaturesMatchTheCpu) {
  const pkm_type types[] = {PKM_F32, PKM_F32, PKM_BF16, PKM_F64, PKM_I8, PKM_F16, PKM_TIME64, PKM_U32};
  uint64_t seed = 5;
  for (unsigned round = 0; round < COUNT_OF(types) && !test_has_failed(); round++) {
    size_t mark = memory_mark();
    scenario s = {.type = types[round], .op = EVERY_OP[round % 6], .n = round % 3 == 2 ? 3 : 1, .rows = 200003};
    s.features = round % 2 ? 33 + round : 11 + round;
    s.cells = s.features * (round % 2 ? 90001ULL : 1009);
    s.strategy = (pkm_strategy)(round / 3);
    s.kernels = PKMI_FEATURES | (round % 2 ? PKMI_GROUP_ROWS : 0);
    fill_scatter(&seed, &s);
    s.index = make_index(&seed, PKM_I64, s.rows, s.cells / s.features, (index_pattern)(round / 2));
    if (round % 4 < 2) add_out_of_range(&seed, s.index, s.rows, s.cells / s.features);
    check_same(&s, reduce(ON_GPU, &s), reduce(ON_CPU, &s));
    release_to(mark);
  }
}

/* Zeros serve as the index and, one byte on, as the values. The CPU's are never written, so they take no memory. */
TEST_ON_BOTH(Large, RowsPast32BitsKeepTheirNumbers) {
  const uint64_t rows = (1ULL << 32) + 1;
  const uint8_t one = 1;
  uint8_t *zeros = on == ON_GPU ? filled(on, 0, rows + 1) : calloc(rows + 1, 1);
  CHECK(zeros);
  if (!zeros) return;
  copy(on, zeros + rows, &one, 1);
  scenario s = {.type = PKM_U8, .op = PKM_MAX, .n = 1, .wide = 1, .cells = 1, .rows = rows};
  rig r = open_rig(on, &s);
  pkm_batch batch = {.size = sizeof batch, .rows = rows, .values = zeros + 1};
  CHECK_OK(pkm_scatter(&r.context, &r.table, &batch, (pkm_column){zeros, PKM_U8}, &last_error));
  result out = decode(&r);
  CHECK_EQUAL(out.rows[0], 1ULL << 32);
  CHECK_EQUAL(*(uint8_t *)out.values, 1);
  if (on == ON_GPU) CHECK_EQUAL(kernels_run(r.context.workspace), PKMI_BLOCK_TABLES);
  if (on == ON_CPU) free(zeros);
}
