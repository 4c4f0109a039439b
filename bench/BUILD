load("//tools:rules.bzl", "C11", "cuda_library")

SUITES = ("keyed", "dense")

[cuda_library(
    name = suite,
    srcs = glob([suite + "/*.cu"]),
    hdrs = glob([suite + "/*h"]),
    copts = ["--extended-lambda"],
    deps = ["//bench/harness:gpu_code"],
) for suite in SUITES]

# libbench.so is the same benchmark for main.py, which calls bench_main.
[cc_binary(
    name = name,
    srcs = ["main.c"] + [suite + "/cases.c" for suite in SUITES],
    copts = C11,
    linkshared = name.endswith(".so"),
    deps = ["//bench/harness"] + [":" + suite for suite in SUITES],
) for name in ("bench", "libbench.so")]
