load("//tools:rules.bzl", "C11", "cuda_library")

# Each suite's GPU code, and what it builds on.
SUITES = {
    "dense": "//bench/harness:gpu_code",
    "keyed": "//bench/harness:gpu_code",
    "sums": ":keyed_headers",
}

[cuda_library(
    name = suite,
    srcs = glob([suite + "/*.cu"]),
    hdrs = glob([suite + "/*h"]),
    copts = ["--extended-lambda"],
    deps = [base],
) for suite, base in SUITES.items()]

# libbench.so is the same benchmark for main.py, which calls bench_main.
[cc_binary(
    name = name,
    srcs = ["main.c"] + glob(["*/*.c"]),
    copts = C11,
    linkshared = name.endswith(".so"),
    deps = ["//bench/harness"] + [":" + suite for suite in SUITES],
) for name in ("bench", "libbench.so")]
