# The formatters and linters, over every tracked file. Sourced by ./run.

tracked() { git ls-files --cached --others --exclude-standard "$@"; }

c_files() { tracked '*.c' '*.h' '*.cc' '*.cu' '*.cuh'; }

# The build uses Bazel's built-in rules, so that it downloads nothing. These warnings ask for downloaded ones.
BUILT_IN=-native-cc-binary,-native-cc-library,-native-cc-test,-native-cc-common,-native-cc-info
BUILT_IN+=,-native-sh-binary,-native-sh-test,-native-cc-toolchain

buildifier() { tracked BUILD '*/BUILD' '*WORKSPACE' '*MODULE.bazel' '*.bzl' | xargs "$TOOLS/clang/bin/buildifier" --warnings=$BUILT_IN "$@"; }

# tidy PATTERN FLAGS...: headers are checked through the files that include them, against the machine's own libc.
tidy() {
  local cuda
  cuda=$(echo "$CUDA_HOME"/targets/*/include)
  tracked "$1" | xargs -r -P "$(nproc)" -I{} "$TOOLS/clang/bin/clang-tidy" --quiet --checks="${CHECKS:-}" {} -- \
    "${@:2}" \
    --target="$(cc -dumpmachine)" --sysroot=/ --gcc-toolchain=/usr -fno-caret-diagnostics \
    -D_GNU_SOURCE -DWITH_CUDA -I. -Ilib/include -Ilib/stress/include \
    -isystem "$cuda" -isystem "$cuda/cccl" -isystem "$TOOLS/gtest/include"
}

tidy_cuda() {
  # clang wants these three side by side, which they are not in conda-forge's toolkit.
  mkdir -p "$TOOLS/cache/cuda"
  ln -sf -t "$TOOLS/cache/cuda" "$CUDA_HOME"/{bin,nvvm} "$CUDA_HOME"/targets/*/include
  tidy '*.cu' -xcuda -std=c++17 --cuda-path="$TOOLS/cache/cuda" --cuda-gpu-arch=sm_90 --cuda-device-only -nocudalib \
    -Wno-unknown-cuda-version -Xclang -target-sdk-version=12.8 -include tools/tidy_cuda.h
}

reformat() {
  c_files | xargs "$TOOLS/clang/bin/clang-format" -i
  buildifier --lint=fix
  "$PYTHON" -m ruff check --no-cache --fix-only --quiet .
  "$PYTHON" -m ruff format --no-cache --quiet .
}

lint() {
  c_files | xargs "$TOOLS/clang/bin/clang-format" --dry-run --Werror
  buildifier --mode=check --lint=warn
  "$PYTHON" -m ruff format --no-cache --check .
  "$PYTHON" -m ruff check --no-cache .
  tracked '*.py' '*.pyi' ':!python/tests' ':!tests' ':!*_test.py' ':!examples/test_*' | xargs "$PYTHON" -m mypy
  tidy '*.c' $(extension_flags)
  # The analyzer cannot see that GoogleTest keeps the factories that it is given.
  CHECKS=-clang-analyzer-cplusplus.NewDeleteLeaks tidy '*.cc' -std=c++17
  tidy_cuda
  echo "The linters found nothing."
}
