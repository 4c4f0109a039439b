/* The header's functions under every schedule. This file is linked with each platform's build of them. */
#include <stdio.h>

#include "proofs/schedules/calls.h"
#include "proofs/schedules/races.h"
#include "tests/support/shim.h"

static void prove(lineup group) {
  if (test_has_failed()) return;
  int may_wait = group.forms[0] == RETRY_OFFER_N || (group.wide && uses_lock_bit);
  tally sums = {0};
  const char *fault = explore_all_words(&group, may_wait, &sums);
  printf("n = %u: %llu races, %llu states\n", group.n, (unsigned long long)sums.races, (unsigned long long)sums.states);
  note("%s", fault ? fault : "");
  if (CHECK(!fault)) {
    CHECK(sums.stale_reads > 0);
    CHECK_EQUAL(sums.spins > 0, may_wait);
    CHECK_EQUAL(sums.busy_returns > 0, group.forms[0] == TRY_OFFER_N);
  }
}

static void prove_crowd(unsigned threads, form each, lineup group) {
  for (unsigned t = 0; t < threads; t++) group.forms[t] = each;
  prove(group);
}

TEST(Narrow, OffersLeaveTheLeastWord) { prove_crowd(5, OFFER, (lineup){.n = 1}); }

TEST(Narrow, CasLoopsLeaveTheLeastWord) { prove_crowd(5, OFFER_CAS, (lineup){.n = 1}); }

TEST(Narrow, EveryKindOfOfferCanShareASlotWithAReader) {
  prove((lineup){{OFFER, OFFER_CAS, OFFER_WARP, OFFER_N, READ}, .n = 1});
}

TEST(Narrow, LockFreeOffersLeaveTheSmallestInOrder) {
  for (unsigned n = 2; n <= 4; n++) prove_crowd(n == 2 ? 5 : 4, OFFER_N, (lineup){.n = n});
}

TEST(Narrow, LockedOffersLeaveTheSmallestOfThoseNotBusy) {
  for (unsigned n = 1; n <= 4; n++) {
    prove_crowd(4, TRY_OFFER_N, (lineup){.n = n, .max_spins = 0});
    prove_crowd(3, TRY_OFFER_N, (lineup){.n = n, .max_spins = 2});
  }
}

TEST(Narrow, RetryingABusyLockLosesNoWord) { prove_crowd(4, RETRY_OFFER_N, (lineup){.n = 2}); }

TEST(Narrow, NearLooksMayReadAnyOlderWord) {
  prove((lineup){{OFFER, OFFER, OFFER_CAS, OFFER_CAS}, .n = 1, .near = 1});
  for (unsigned n = 2; n <= 3; n++) prove_crowd(4, OFFER_N, (lineup){.n = n, .near = 1});
  prove_crowd(3, RETRY_OFFER_N, (lineup){.n = 2, .near = 1});
}

TEST(Wide, OffersLeaveTheLeastWordAndNoLoadTears) { prove((lineup){{OFFER, OFFER, OFFER, READ}, .n = 1, .wide = 1}); }

TEST(Wide, EveryKindOfOfferCanShareASlot) { prove((lineup){{OFFER_CAS, OFFER_WARP, OFFER_N}, .n = 1, .wide = 1}); }

TEST(Wide, LockFreeOffersLeaveTheSmallestInOrder) {
  for (unsigned n = 2; n <= 3; n++) prove_crowd(3, OFFER_N, (lineup){.n = n, .wide = 1});
}

TEST(Wide, LockedOffersLeaveTheSmallestOfThoseNotBusy) {
  for (unsigned n = 1; n <= 2; n++) prove_crowd(3, TRY_OFFER_N, (lineup){.n = n, .max_spins = 1, .wide = 1});
}

TEST(Wide, RetryingABusyLockLosesNoWord) {
  for (unsigned n = 2; n <= 3; n++) prove_crowd(3, RETRY_OFFER_N, (lineup){.n = n, .wide = 1});
}

TEST(Wide, NearLooksMayReadAnyOlderWord) {
  prove_crowd(3, OFFER, (lineup){.n = 1, .wide = 1, .near = 1});
  prove_crowd(3, OFFER_N, (lineup){.n = 2, .wide = 1, .near = 1});
  prove_crowd(3, RETRY_OFFER_N, (lineup){.n = 2, .wide = 1, .near = 1});
}
