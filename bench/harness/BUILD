load("//tools:rules.bzl", "C11", "cuda_library")

package(default_visibility = ["//bench:__subpackages__"])

cuda_library(
    name = "gpu_code",
    srcs = glob(["*.cu"]),
    hdrs = [
        "device.cuh",
        "job.h",
    ],
    copts = ["--extended-lambda"],
    deps = ["//lib:api"],
)

cc_library(
    name = "harness",
    srcs = glob(["*.c"]) + [
        "options.h",
        "timing.h",
    ],
    hdrs = ["harness.h"],
    copts = C11,
    linkopts = [
        "-ldl",
        "-lm",
    ],
    deps = [
        ":gpu_code",
        "//lib:packmin",
    ],
)
