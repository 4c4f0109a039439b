/* GoogleTest for tests written in C. */
#ifndef TESTS_SUPPORT_SHIM_H
#define TESTS_SUPPORT_SHIM_H

#ifdef __cplusplus
extern "C" {
#endif

typedef enum { ON_CPU, ON_GPU } backend;

/* A test ON_GPU is skipped where there is none, or fails if PACKMIN_REQUIRE_GPU is 1. */
void shim_register(const char *suite, const char *name, const char *file, int line, void (*body)(backend), backend on);

/* Each returns whether the check held. */
int shim_check(const char *file, int line, int held, const char *text);
int shim_check_equal(const char *file, int line, unsigned long long actual, unsigned long long expected,
                     const char *text);
int shim_check_contains(const char *file, int line, const char *actual, const char *part);

/* Describes the case at hand. It is printed with any failure until the next note, or the test's end. */
__attribute__((format(printf, 1, 2))) void note(const char *format, ...);

/* Lets a long loop stop at its first failure. */
int test_has_failed(void);

#ifdef __cplusplus
}
#endif

#define SHIM_TEST(suite, name, cpu, gpu)                                               \
  static void suite##_##name(backend on);                                              \
  __attribute__((constructor)) static void register_##suite##_##name(void) {           \
    if (cpu) shim_register(#suite, #name, __FILE__, __LINE__, suite##_##name, ON_CPU); \
    if (gpu) shim_register(#suite, #name, __FILE__, __LINE__, suite##_##name, ON_GPU); \
  }                                                                                    \
  static void suite##_##name(__attribute__((unused)) backend on)

/* A body sees its device as `on`. On the GPU, the suite's name ends in "OnGpu". */
#define TEST(suite, name) SHIM_TEST(suite, name, 1, 0)
#define TEST_ON_GPU(suite, name) SHIM_TEST(suite, name, 0, 1)
#define TEST_ON_BOTH(suite, name) SHIM_TEST(suite, name, 1, 1)

#define CHECK(condition) shim_check(__FILE__, __LINE__, !!(condition), #condition)
#define CHECK_EQUAL(actual, expected) \
  shim_check_equal(__FILE__, __LINE__, (unsigned long long)(actual), (unsigned long long)(expected), #actual)
#define CHECK_CONTAINS(actual, part) shim_check_contains(__FILE__, __LINE__, actual, part)

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

#endif
