load("//tools:rules.bzl", "C11")

# libbench.so is the same benchmark for main.py, which calls bench_main.
[cc_binary(
    name = name,
    srcs = ["main.c"],
    copts = C11,
    linkshared = name.endswith(".so"),
    deps = [
        "//bench/dense:suite",
        "//bench/keyed:suite",
    ],
) for name in ("bench", "libbench.so")]
