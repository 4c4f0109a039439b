/* Shows that the stress tester can fail: it must catch each of the deliberately wrong reductions. */
#include "lib/stress/watchdog.h"
#include "tests/stress/known_bugs.h"
#include "tests/support/shim.h"

/* The limit is far beyond what any bug needs, for the sake of a machine whose threads rarely overlap. */
static int is_caught(known_bug bug, backend on) {
  char *flags[] = {"bugs_test", "--seed=1", "--size=small", "--rounds=20000", "--shrink=0"};
  return stress_known_bug(bug, on == ON_GPU ? PKM_CUDA : PKM_CPU, COUNT_OF(flags), flags) == STRESS_MISMATCH;
}

TEST_ON_BOTH(Catches, an_atomic_min_followed_by_a_separate_index_store) { CHECK(is_caught(SEPARATE_INDEX, on)); }

TEST_ON_BOTH(Catches, a_cas_that_compares_the_value_alone) { CHECK(is_caught(VALUE_ONLY_CAS, on)); }

TEST_ON_BOTH(Catches, floats_compared_as_integers) { CHECK(is_caught(FLOAT_AS_INTEGER, on)); }

TEST_ON_BOTH(Catches, a_lock_that_drops_its_update_on_time_out) { CHECK(is_caught(DROPPING_LOCK, on)); }

TEST_ON_BOTH(Catches, a_wide_look_in_two_halves) { CHECK(is_caught(TORN_LOOK, on)); }

TEST_ON_BOTH(Catches, a_lost_carry) { CHECK(is_caught(LOST_CARRY, on)); }

TEST_ON_BOTH(Catches, a_repeated_row) { CHECK(is_caught(REPEATED_ROW, on)); }

TEST_ON_BOTH(Catches, atomic_add_on_floats) { CHECK(is_caught(FLOAT_ATOMIC_ADD, on)); }
