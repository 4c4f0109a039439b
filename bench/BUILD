load("//tools:rules.bzl", "C11", "cuda_library")

cc_library(
    name = "common",
    hdrs = [
        "common.cuh",
        "common.h",
    ],
    visibility = ["//bench:__subpackages__"],
)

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
    deps = [
        ":common",
        "//lib:api",
    ],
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

cc_library(
    name = "cases",
    srcs = [
        "cases.c",
        "measure.c",
        "measure.h",
        "packmin.c",
    ],
    copts = C11,
    deps = [
        ":peers",
        "//lib:packmin",
    ],
    alwayslink = True,
)

cc_binary(
    name = "bench",
    srcs = ["main.c"],
    copts = C11,
    deps = [":cases"],
)

# For python_peers.py.
cc_binary(
    name = "libbench.so",
    linkshared = True,
    deps = [":cases"],
)
