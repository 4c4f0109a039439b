/* The header's functions under every schedule. This file is linked with each platform's build of them. */
#include <stdio.h>

#include "proofs/schedules/calls.h"
#include "proofs/schedules/races.h"
#include "tests/support/shim.h"

enum { NARROW, WIDE };

static tally prove(lineup group) {
  int may_wait = group.forms[0] == RETRY_OFFER_N || (group.wide && uses_lock_bit);
  tally sums = {0};
  const char *fault = explore_all_words(&group, may_wait, &sums);
  printf("%llu races, %llu states\n", (unsigned long long)sums.races, (unsigned long long)sums.states);
  note("%s", fault ? fault : "");
  if (CHECK(!fault)) {
    CHECK(sums.stale_reads > 0);
    CHECK_EQUAL(sums.spins > 0, may_wait);
    CHECK_EQUAL(sums.busy_returns > 0, group.forms[0] == TRY_OFFER_N);
  }
  return sums;
}

static lineup crowd(unsigned threads, form each, unsigned wide, unsigned n, unsigned max_spins) {
  lineup group = {{NO_CALL}, wide, n, max_spins};
  for (unsigned t = 0; t < threads; t++) group.forms[t] = each;
  return group;
}

TEST(Narrow, OffersLeaveTheLeastWord) { prove(crowd(5, OFFER, NARROW, 1, 0)); }

TEST(Narrow, CasLoopsLeaveTheLeastWord) { prove(crowd(5, OFFER_CAS, NARROW, 1, 0)); }

TEST(Narrow, EveryKindOfOfferCanShareASlotWithAReader) {
  prove((lineup){{OFFER, OFFER_CAS, OFFER_WARP, OFFER_N, READ}, NARROW, 1, 0});
}

TEST(Narrow, LockFreeOffersLeaveTheSmallestInOrder) {
  for (unsigned n = 2; n <= 4; n++) prove(crowd(4, OFFER_N, NARROW, n, 0));
}

TEST(Narrow, LockedOffersLeaveTheSmallestOfThoseNotBusy) {
  for (unsigned n = 1; n <= 3; n++) {
    prove(crowd(4, TRY_OFFER_N, NARROW, n, 0));
    prove(crowd(3, TRY_OFFER_N, NARROW, n, 2));
  }
}

TEST(Narrow, RetryingABusyLockLosesNoWord) { prove(crowd(4, RETRY_OFFER_N, NARROW, 2, 0)); }

TEST(Wide, OffersLeaveTheLeastWordAndNoLoadTears) { prove((lineup){{OFFER, OFFER, OFFER, READ}, WIDE, 1, 0}); }

TEST(Wide, EveryKindOfOfferCanShareASlot) { prove((lineup){{OFFER_CAS, OFFER_WARP, OFFER_N}, WIDE, 1, 0}); }

TEST(Wide, LockFreeOffersLeaveTheSmallestInOrder) { prove(crowd(3, OFFER_N, WIDE, 2, 0)); }

TEST(Wide, LockedOffersLeaveTheSmallestOfThoseNotBusy) { prove(crowd(3, TRY_OFFER_N, WIDE, 2, 1)); }

TEST(Wide, RetryingABusyLockLosesNoWord) { prove(crowd(3, RETRY_OFFER_N, WIDE, 2, 0)); }
