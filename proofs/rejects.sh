#!/usr/bin/env bash
# Passes if the proof given as arguments fails and names $FAULT. A crash, or a solver that gives up, is no rejection.
# The failure is wanted, so it stays out of the report that Bazel keeps.
output=$(env -u XML_OUTPUT_FILE "$@" 2>&1)
status=$?
echo "$output"
if [[ $status != 1 || $output != *"${FAULT:?}"* ]]; then
  echo "The broken variant was not rejected with \"$FAULT\": the proof's exit status was $status."
  exit 1
fi
