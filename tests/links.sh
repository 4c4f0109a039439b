#!/usr/bin/env bash
# usage: links.sh LIBRARY...   Builds the C example as a user would, with a plain compiler, and checks what it prints.
set -euo pipefail
cc -std=c11 -Wall -Werror -Ilib/include examples/argmin.c "$@" -o "$TEST_TMPDIR/argmin"
ln -s "$PWD/$1" "$TEST_TMPDIR/libpackmin.so.1"
diff <(LD_LIBRARY_PATH=$TEST_TMPDIR "$TEST_TMPDIR/argmin") - <<'END'
group 0: 1.25 in row 2
group 1: nan in row -1
group 2: 7 in row 1
END
