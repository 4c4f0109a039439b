/* Compiles a loop for each level of vector instructions, and runs the highest that the CPU has. No level changes a
 * result. The baseline is SSE2 on x86-64; on aarch64 it is NEON, and the only one. */
#ifndef LIB_CPU_LEVELS_H
#define LIB_CPU_LEVELS_H

typedef enum { PKMI_BASELINE, PKMI_AVX2, PKMI_AVX512 } pkmi_level;

pkmi_level pkmi_cpu_level(void);

/* Defines `static void name parameters`, which calls the inline function `body` with `arguments`. */
#ifdef __x86_64__
#define PKMI_AVX2_FEATURES "avx2,bmi,bmi2,lzcnt"
#define PKMI_AVX512_FEATURES PKMI_AVX2_FEATURES ",avx512f,avx512vl,avx512bw,avx512dq"
#define PKMI_AT_EACH_LEVEL(name, parameters, body, arguments)                                              \
  static __attribute__((noinline)) void name##_baseline parameters { body arguments; }                     \
  static __attribute__((target(PKMI_AVX2_FEATURES))) void name##_avx2 parameters { body arguments; }       \
  static __attribute__((target(PKMI_AVX512_FEATURES))) void name##_avx512 parameters { body arguments; }   \
  static void name parameters {                                                                            \
    pkmi_level level = pkmi_cpu_level();                                                                   \
    (level == PKMI_AVX512 ? name##_avx512 : level == PKMI_AVX2 ? name##_avx2 : name##_baseline) arguments; \
  }
#else
#define PKMI_AT_EACH_LEVEL(name, parameters, body, arguments) \
  static __attribute__((noinline)) void name parameters { body arguments; }
#endif

#endif
