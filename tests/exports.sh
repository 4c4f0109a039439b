#!/usr/bin/env bash
# The shared library exports exactly the functions of reduce.h, request.h and dense.h, and loads with no CUDA library.
set -euo pipefail
diff <(nm -D --defined-only lib/libpackmin.so | cut -d" " -f3 | sort) \
  <(sed -n 's/^PKMI_EXPORT [a-z_]* \(pkm_[a-z_]*\)(.*/\1/p' lib/include/packmin/{dense,reduce,request}.h | sort)
needed=$(readelf -d lib/libpackmin.so)
[[ $needed == *libc.so* && $needed != *libcuda* ]]
