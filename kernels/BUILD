load("//tools:rules.bzl", "cuda_library")

package(default_visibility = [
    "//lib/cuda:__pkg__",
    "//tests:__subpackages__",
])

cuda_library(
    name = "kernels",
    srcs = glob(["**/*.cu"]),
    hdrs = ["common/launch.h"] + glob(["**/*.cuh"]),
    copts = select({
        "//tools:no_l1_looks": ["-DPKM_NO_L1_LOOKS"],
        "//conditions:default": [],
    }),
    deps = ["//lib/core"],
)
