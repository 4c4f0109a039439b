#!/usr/bin/env bash
# Runs a file of z3 proofs on the given LLVM IR: solve.sh PYTHON IR PYTEST_ARGUMENTS...
# pytest is kept from the folders above, whose settings and names would change what it selects.
SUBJECTS=$2 exec "$1" -B -m pytest --quiet --tb=line -p no:cacheprovider --config-file=/dev/null --rootdir=. \
  --confcutdir=. ${XML_OUTPUT_FILE:+"--junit-xml=$XML_OUTPUT_FILE"} "${@:3}"
