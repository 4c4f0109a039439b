load("//tools:rules.bzl", "cuda_library")

package(default_visibility = ["//:__subpackages__"])

# The operators. They are C, and the CPU back end runs them too.
cc_library(
    name = "shared",
    hdrs = [
        "job.h",
        "states.h",
    ],
    deps = [
        "//kernels:shared",
        "//lib:dense_header",
    ],
)

cuda_library(
    name = "dense",
    srcs = glob(["*.cu"]),
    hdrs = ["launch.h"] + glob(["*.cuh"]),
    deps = [
        ":shared",
        "//kernels:kernels_headers",
    ],
)
