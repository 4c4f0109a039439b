load("//tools:rules.bzl", "C11", "cuda_library")

cuda_library(
    name = "data",
    srcs = [
        "check.cu",
        "floor.cu",
        "inputs.cu",
    ],
    hdrs = [
        "bench.h",
        "device.cuh",
    ],
    copts = ["--extended-lambda"],
    deps = ["//lib:api"],
    alwayslink = True,
)

cuda_library(
    name = "peers",
    srcs = [
        "atomic_peers.cu",
        "sort_peer.cu",
    ],
    hdrs = ["peer.cuh"],
    copts = ["--extended-lambda"],
    deps = [":data"],
)

cc_binary(
    name = "bench",
    srcs = [
        "main.c",
        "measure.c",
        "measure.h",
        "packmin.c",
    ],
    copts = C11,
    deps = [
        ":peers",
        "//lib:packmin",
    ],
)
