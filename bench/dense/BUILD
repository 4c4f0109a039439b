load("//tools:rules.bzl", "C11", "cuda_library")

cuda_library(
    name = "gpu_code",
    srcs = [
        "cub_peer.cu",
        "data.cu",
    ],
    hdrs = ["bench.h"],
    copts = ["--extended-lambda"],
    deps = ["//bench:common"],
)

cc_binary(
    name = "dense",
    srcs = [
        "main.c",
        "packmin.c",
        "packmin.h",
    ],
    copts = C11,
    deps = [
        ":gpu_code",
        "//kernels/dense",
        "//lib:internal",
        "//lib:packmin",
    ],
)
