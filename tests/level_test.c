/* Holds the CPU to the vector instructions of LEVEL, for the tests that this file is linked with. By themselves, those
 * run at the machine's highest level. */
#include "lib/cpu/levels.h"
#include "tests/support/inputs.h"

static unsigned times_asked;

__typeof__(pkmi_cpu_level) real_level __asm__("__real_pkmi_cpu_level"), held_level __asm__("__wrap_pkmi_cpu_level");

#ifndef LEVEL
#define LEVEL PKMI_BASELINE
#endif

pkmi_level held_level(void) {
  __atomic_fetch_add(&times_asked, 1, __ATOMIC_RELAXED);
  return real_level() > LEVEL ? LEVEL : real_level();
}

#ifdef __x86_64__
TEST(Level, IsAskedForByTheLoops) {
  uint64_t seed = 1;
  scenario s = {.type = PKM_F32, .op = PKM_MIN, .n = 1, .rows = 1000, .cells = 10};
  fill_scatter(&seed, &s);
  times_asked = 0;
  check_against_oracle(on, &s);
  CHECK(times_asked > 0);
}
#endif
