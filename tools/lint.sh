# The formatters and linters, over every tracked file. Sourced by ./run.

tracked() { git ls-files --cached --others --exclude-standard "$@"; }

c_files() { tracked '*.c' '*.h' '*.cc' '*.cu' '*.cuh'; }

bazel_files() { tracked BUILD '*/BUILD' WORKSPACE '*.bzl'; }

# tidy PATTERN FLAGS...: headers are checked through the files that include them.
tidy() {
  local cuda
  cuda=$(echo "$CUDA_HOME"/targets/*/include)
  tracked "$1" | xargs -r -P "$(nproc)" -I{} "$TOOLS/clang/bin/clang-tidy" --quiet {} -- "${@:2}" \
    -D_GNU_SOURCE -DWITH_CUDA -I. -Ilib/include -isystem "$cuda" -isystem "$cuda/cccl" -isystem "$TOOLS/gtest/include"
}

reformat() {
  c_files | xargs "$TOOLS/clang/bin/clang-format" -i
  bazel_files | xargs "$TOOLS/clang/bin/buildifier" --lint=fix
  "$PYTHON" -m ruff check --no-cache --fix-only --quiet .
  "$PYTHON" -m ruff format --no-cache --quiet .
}

lint() {
  c_files | xargs "$TOOLS/clang/bin/clang-format" --dry-run --Werror
  bazel_files | xargs "$TOOLS/clang/bin/buildifier" --mode=check --lint=warn
  "$PYTHON" -m ruff format --no-cache --check .
  "$PYTHON" -m ruff check --no-cache .
  tracked '*.py' ':!python/tests' ':!*_test.py' | xargs "$PYTHON" -m mypy
  tidy '*.c' -std=c11
  tidy '*.cc' -std=c++17
  tidy '*.cu' -xcuda -std=c++17 --cuda-path="$CUDA_HOME" --cuda-gpu-arch=sm_90 --cuda-device-only -nocudalib \
    -Wno-unknown-cuda-version
  echo "The linters found nothing."
}
