#!/usr/bin/env bash
# usage: compiles.sh COMPILER FLAGS...   Fails on any diagnostic. "sm_newest" stands for nvcc's newest target.
set -euo pipefail
if [[ $* == *sm_newest* ]]; then
  newest=$("$1" --list-gpu-code | sort -V | tail -n 1)
  set -- "${@/sm_newest/$newest}"
fi
"$@" -I. -O2 -c tests/header_user.c -o "$TEST_TMPDIR/user.o" 2>&1 | tee "$TEST_TMPDIR/log"
[[ ! -s $TEST_TMPDIR/log ]]
