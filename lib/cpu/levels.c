#include "lib/cpu/levels.h"

pkmi_level pkmi_cpu_level(void) {
#ifdef __x86_64__
  /* Every CPU with BMI2 has BMI1 and LZCNT, and every one with these three parts of AVX-512 has its foundation. */
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi2")) {
    int has_avx512 =
        __builtin_cpu_supports("avx512vl") && __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512dq");
    return has_avx512 ? PKMI_AVX512 : PKMI_AVX2;
  }
#endif
  return PKMI_BASELINE;
}
