/* pkm_count_scatter and pkm_count_points against the oracle. */
#include <string.h>

#include "tests/support/inputs.h"

TEST_ON_BOTH(Count, EveryTypeMatchesTheOracleOverTwoBatches) {
  const uint64_t sizes[] = {0, 1, 33, 1031, 70001};
  uint64_t seed = 1;
  for (unsigned i = 0; i < 3 * (PKM_TIME64 + 1) && !test_has_failed(); i++) {
    size_t mark = memory_mark();
    scenario s = {.type = (pkm_type)(i / 3), .op = PKM_FIRST, .n = 1, .rows = sizes[i % 5], .features = 1 + i % 2};
    s.cells = s.features * (1 + below(&seed, i % 3 ? 3000 : 5));
    fill_scatter(&seed, &s);
    note("round %u", i);
    rig r = open_counter(on, &s);
    result expected = oracle(&s);
    CHECK_EQUAL(apply(&r, &s, 0, s.rows / 9).out_of_range + apply(&r, &s, s.rows / 9, s.rows).out_of_range,
                expected.out_of_range);
    size_t bytes = s.cells * sizeof(uint64_t);
    CHECK(memcmp(download(on, r.counts.counts, bytes), expected.counts, bytes) == 0);
    release_to(mark);
  }
}

TEST_ON_BOTH(Count, PointsOffTheCanvasAndNanValuesAreLeftOut) {
  const float x[] = {0.1F, 0.9F, 0.8F, 2, 0.7F};
  const float values[] = {1, 2, 3, 4, __builtin_nanf("")};
  pkm_canvas canvas = {sizeof canvas, {0, 1, 2, PKM_LINEAR}, {0, 1, 1, PKM_LINEAR}, 0};
  scenario s = {.type = PKM_F32, .n = 1, .cells = 2, .rows = 5, .values = values, .canvas = &canvas};
  s.x = s.y = (pkm_column){x, PKM_F32};
  rig r = open_counter(on, &s);
  apply(&r, &s, 0, s.rows);
  const uint64_t *counts = download(on, r.counts.counts, 2 * sizeof *counts);
  CHECK(counts[0] == 1 && counts[1] == 2);
}

TEST(Count, BadCountsAreRefusedByName) {
  pkm_counts counts = {sizeof counts, NULL, 4, PKM_NO_TYPE};
  pkm_batch batch = {.size = sizeof batch};
  CHECK_EQUAL(pkm_count_scatter(NULL, &counts, &batch, (pkm_column){NULL, PKM_U8}, &last_error), PKM_BAD_ARGUMENT);
  CHECK_CONTAINS(last_error.message, "counts.counts is NULL");
}
