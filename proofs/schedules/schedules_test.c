/* Proves the header's offers under every schedule of a few threads. It is linked with each platform's calls.c. */
#include <stdio.h>

#include "proofs/schedules/calls.h"
#include "proofs/schedules/races.h"
#include "tests/support/shim.h"

static void prove(scenario given) {
  if (test_has_failed()) return;
  int may_wait = given.kinds[0] == RETRY_OFFER_N || (given.wide && uses_lock_bit);
  search_totals totals = {0};
  const char *fault = explore_all_words(make_call, &given, may_wait, &totals);
  printf("n = %u: %llu races, %llu states\n", given.n, (unsigned long long)totals.races,
         (unsigned long long)totals.states);
  note("%s", fault ? fault : "");
  if (CHECK(!fault)) {
    CHECK(totals.stale_reads > 0);
    CHECK_EQUAL(totals.spins > 0, may_wait);
    CHECK_EQUAL(totals.busy_returns > 0, given.kinds[0] == TRY_OFFER_N);
  }
}

static void prove_same_call(unsigned threads, call_kind each, scenario given) {
  for (unsigned t = 0; t < threads; t++) given.kinds[t] = each;
  prove(given);
}

TEST(Narrow, OffersLeaveTheLeastWord) { prove_same_call(5, OFFER, (scenario){.n = 1}); }

TEST(Narrow, CasLoopsLeaveTheLeastWord) { prove_same_call(5, OFFER_CAS, (scenario){.n = 1}); }

TEST(Narrow, EveryKindOfOfferCanShareASlotWithAReader) {
  prove((scenario){{OFFER, OFFER_CAS, OFFER_WARP, OFFER_N, READ}, .n = 1});
}

TEST(Narrow, FetchingOffersReportEachFallOnce) {
  prove_same_call(5, FETCH_OFFER, (scenario){.n = 1});
  prove((scenario){{FETCH_OFFER, FETCH_OFFER, OFFER, OFFER_CAS}, .n = 1});
}

TEST(Narrow, LockFreeOffersLeaveTheSmallestInOrder) {
  for (unsigned n = 2; n <= 4; n++) prove_same_call(n == 2 ? 5 : 4, OFFER_N, (scenario){.n = n});
}

TEST(Narrow, LockedOffersLeaveTheSmallestOfThoseNotBusy) {
  for (unsigned n = 1; n <= 4; n++) {
    prove_same_call(4, TRY_OFFER_N, (scenario){.n = n, .max_spins = 0});
    prove_same_call(3, TRY_OFFER_N, (scenario){.n = n, .max_spins = 2});
  }
}

TEST(Narrow, RetryingABusyLockLosesNoWord) { prove_same_call(4, RETRY_OFFER_N, (scenario){.n = 2}); }

TEST(Narrow, L1LooksMayReadAnyOlderWord) {
  prove((scenario){{OFFER, OFFER, OFFER_CAS, OFFER_CAS}, .n = 1, .l1_look = 1});
  for (unsigned n = 2; n <= 3; n++) prove_same_call(4, OFFER_N, (scenario){.n = n, .l1_look = 1});
  prove_same_call(3, RETRY_OFFER_N, (scenario){.n = 2, .l1_look = 1});
}

TEST(Wide, OffersLeaveTheLeastWordAndNoLoadTears) { prove((scenario){{OFFER, OFFER, OFFER, READ}, .n = 1, .wide = 1}); }

TEST(Wide, EveryKindOfOfferCanShareASlot) { prove((scenario){{OFFER_CAS, OFFER_WARP, OFFER_N}, .n = 1, .wide = 1}); }

TEST(Wide, FetchingOffersReportEachFallOnce) {
  prove_same_call(3, FETCH_OFFER, (scenario){.n = 1, .wide = 1});
  prove((scenario){{FETCH_OFFER, FETCH_OFFER, OFFER}, .n = 1, .wide = 1});
}

TEST(Wide, LockFreeOffersLeaveTheSmallestInOrder) {
  for (unsigned n = 2; n <= 3; n++) prove_same_call(3, OFFER_N, (scenario){.n = n, .wide = 1});
}

TEST(Wide, LockedOffersLeaveTheSmallestOfThoseNotBusy) {
  for (unsigned n = 1; n <= 2; n++) prove_same_call(3, TRY_OFFER_N, (scenario){.n = n, .max_spins = 1, .wide = 1});
}

TEST(Wide, RetryingABusyLockLosesNoWord) {
  for (unsigned n = 2; n <= 3; n++) prove_same_call(3, RETRY_OFFER_N, (scenario){.n = n, .wide = 1});
}

TEST(Wide, L1LooksMayReadAnyOlderWord) {
  prove_same_call(3, OFFER, (scenario){.n = 1, .wide = 1, .l1_look = 1});
  prove_same_call(3, OFFER_N, (scenario){.n = 2, .wide = 1, .l1_look = 1});
  prove_same_call(3, RETRY_OFFER_N, (scenario){.n = 2, .wide = 1, .l1_look = 1});
}
