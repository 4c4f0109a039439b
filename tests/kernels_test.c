/* Every plan of a GPU gives the CPU's bytes. */
#include "tests/support/every_plan.h"

TEST_ON_GPU(Kernels, EveryPlanMatchesTheCpu) {
  uint64_t seed = 1;
  for (unsigned number = 0; number < PLANNED_SCENARIOS; number++) {
    size_t mark = memory_mark();
    scenario s = planned_scenario(number);
    fill_planned(&seed, &s);
    check_same(&s, reduce(ON_GPU, &s), reduce(ON_CPU, &s));
    release_to(mark);
  }
}
