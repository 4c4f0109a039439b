/* The single-file header under NVRTC, with no include path. Compiling needs no GPU. */
#include <nvrtc.h>
#include <stdio.h>
#include <stdlib.h>

#include "tests/support/memory.h"

static const char *read_text(const char *path) {
  enum { MOST = 1 << 18 };
  char *text = filled(ON_CPU, 0, MOST);
  FILE *file = fopen(path, "r");
  CHECK(file && fread(text, 1, MOST - 1, file) > 0);
  CHECK(file && fclose(file) == 0);
  return text;
}

static void check_silent(const char *source) {
  const char *names[] = {"packmin.h", "tests/header_row.h"};
  const char *headers[] = {read_text("lib/single/packmin.h"), read_text("tests/header_row.h")};
  const char *targets[] = {"-arch=sm_75", "-arch=sm_90"};
  for (size_t i = 0; i < COUNT_OF(targets); i++) {
    nvrtcProgram program;
    CHECK_EQUAL(nvrtcCreateProgram(&program, source, "user.cu", 2, headers, names), 0);
    nvrtcResult status = nvrtcCompileProgram(program, 1, &targets[i]);
    size_t length = 0;
    CHECK_EQUAL(nvrtcGetProgramLogSize(program, &length), 0);
    char *log = filled(ON_CPU, 0, length + 1);
    CHECK_EQUAL(nvrtcGetProgramLog(program, log), 0);
    note("%s: %s", targets[i], log);
    CHECK(status == NVRTC_SUCCESS && log[0] == 0);
    CHECK_EQUAL(nvrtcDestroyProgram(&program), 0);
  }
}

TEST(Nvrtc, CompilesTheSingleHeaderWithNoWarning) { check_silent(read_text("tests/header_user.c")); }

TEST(Nvrtc, DoesNotWarnOfUnusedFunctionsWhenTheHeaderIsPasted) { check_silent(read_text("lib/single/packmin.h")); }
