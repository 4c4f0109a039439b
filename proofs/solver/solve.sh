#!/usr/bin/env bash
# solve.sh PYTHON IR PYTEST_ARGUMENTS...
SUBJECTS=$2 exec "$1" -B -m pytest --quiet --tb=line -p no:cacheprovider \
  ${XML_OUTPUT_FILE:+"--junit-xml=$XML_OUTPUT_FILE"} "${@:3}"
