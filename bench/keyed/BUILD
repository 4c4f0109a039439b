load("//tools:rules.bzl", "C11", "cuda_library")

cuda_library(
    name = "gpu_code",
    srcs = glob(["*.cu"]),
    hdrs = [
        "keyed.h",
        "peer.cuh",
    ],
    copts = ["--extended-lambda"],
    deps = ["//bench/harness:gpu_code"],
)

cc_library(
    name = "suite",
    srcs = ["cases.c"],
    copts = C11,
    visibility = ["//bench:__pkg__"],
    deps = [
        ":gpu_code",
        "//bench/harness",
    ],
)
