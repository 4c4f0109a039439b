#include "tests/support/shim.h"

#include <gtest/gtest.h>

#include <cstdarg>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <string>

#include "tests/support/memory.h"

namespace {

char current_note[512];

class TestInC : public testing::Test {
 public:
  TestInC(void (*body)(backend), backend on) : body_(body), on_(on) {}

  void TestBody() override {
    if (const char *reason = on_ == ON_GPU ? why_no_gpu() : nullptr) {
      const char *required = std::getenv("PACKMIN_REQUIRE_GPU");
      if (required && std::strcmp(required, "1") == 0) FAIL() << "PACKMIN_REQUIRE_GPU is 1, but: " << reason;
      GTEST_SKIP() << reason;
    }
    current_note[0] = 0;
    body_(on_);
    release_to(0);
  }

 private:
  void (*body_)(backend);
  backend on_;
};

}  // namespace

void shim_register(const char *suite, const char *name, const char *file, int line, void (*body)(backend), backend on) {
  std::string full = std::string(suite) + (on == ON_GPU ? "OnGpu" : "");
  testing::RegisterTest(full.c_str(), name, nullptr, nullptr, file, line, [=] { return new TestInC(body, on); });
}

int shim_check(const char *file, int line, int held, const char *text) {
  if (!held) ADD_FAILURE_AT(file, line) << "not true: " << text << "\n" << current_note;
  return held;
}

int shim_check_equal(const char *file, int line, unsigned long long actual, unsigned long long expected,
                     const char *text) {
  if (actual == expected) return 1;
  ADD_FAILURE_AT(file, line) << text << " is " << static_cast<long long>(actual) << " (0x" << std::hex << actual
                             << "), not " << std::dec << static_cast<long long>(expected) << " (0x" << std::hex
                             << expected << ")\n"
                             << current_note;
  return 0;
}

int shim_check_contains(const char *file, int line, const char *actual, const char *part) {
  if (std::strstr(actual, part)) return 1;
  ADD_FAILURE_AT(file, line) << '"' << actual << "\" lacks \"" << part << "\"\n" << current_note;
  return 0;
}

void note(const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  (void)std::vsnprintf(current_note, sizeof current_note, format, arguments);
  va_end(arguments);
}

int test_has_failed(void) { return testing::Test::HasFailure(); }

int main(int argc, char **argv) {
  testing::InitGoogleTest(&argc, argv);
  return RUN_ALL_TESTS();
}
