/* The culling bound: safe always, and tight wherever the kept words lie. */
#include "lib/core/bound.h"

#include "tests/support/random.h"
#include "tests/support/shim.h"

static pkm_wide plus(int mode, pkm_wide base, __uint128_t distance) {
  if (mode == PKMI_NARROW) return pkmi_lift(base.hi + (pkmi_u64)distance);
  __uint128_t sum = ((__uint128_t)base.hi << 64 | base.lo) + distance;
  return pkmi_halves((pkmi_u64)(sum >> 64), (pkmi_u64)sum);
}

TEST(Bound, KeepsTheWorstWordAndRejectsOneAPercentFurther) {
  uint64_t seed = 1;
  for (int round = 0; round < 100000 && !test_has_failed(); round++) {
    int mode = round % 2 ? PKMI_WIDE : PKMI_NARROW;
    pkm_wide base = pkmi_halves(next_random(&seed) >> 2, mode ? next_random(&seed) >> 2 : ~0ULL);
    __uint128_t distance = next_random(&seed) >> (2 + below(&seed, 62));
    __uint128_t further = distance + distance / 100 + 256;
    int shift = mode && round % 4 == 1 ? 64 : 0;
    note("round %d", round);
    unsigned bound = pkmi_bound(mode, base, plus(mode, base, distance << shift));
    CHECK(bound != PKMI_UNBOUNDED && bound <= 0xFFFF);
    CHECK(!pkmi_bound_rejects(mode, base, bound, plus(mode, base, distance << shift)));
    CHECK(pkmi_bound_rejects(mode, base, bound, plus(mode, base, further << shift)));
  }
}

TEST(Bound, AWordAtTheTopOfTheRangeHasNone) {
  CHECK_EQUAL(pkmi_bound(PKMI_NARROW, pkmi_lift(5), pkmi_lift(~1ULL)), PKMI_UNBOUNDED);
  CHECK_EQUAL(pkmi_bound(PKMI_WIDE, pkmi_halves(5, 1), pkmi_halves(~0ULL, 1)), PKMI_UNBOUNDED);
}
