/* Every plan of a GPU gives the CPU's bytes. */
#include <string.h>

#include "tests/support/every_plan.h"

static void check_counts(const scenario *s) {
  rig r = open_counter(ON_GPU, s);
  result expected = oracle(s);
  size_t bytes = s->cells * sizeof(uint64_t);
  CHECK_EQUAL(apply(&r, s, 0, s->rows).out_of_range, expected.out_of_range);
  CHECK(memcmp(download(ON_GPU, r.counts.counts, bytes), expected.counts, bytes) == 0);
}

TEST_ON_GPU(Kernels, EveryPlanMatchesTheCpu) {
  uint64_t seed = 1;
  for (unsigned number = 0; number < PLANNED_SCENARIOS; number++) {
    size_t mark = memory_mark();
    scenario s = planned_scenario(number);
    fill_planned(&seed, &s);
    if (s.kernels == PKMI_DIRECT_COUNT) {
      s.op = PKM_MIN; /* under which the oracle skips NaN */
      check_counts(&s);
    } else {
      check_same(&s, reduce(ON_GPU, &s), reduce(ON_CPU, &s));
    }
    release_to(mark);
  }
}
