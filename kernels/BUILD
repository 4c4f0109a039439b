load("//tools:rules.bzl", "cuda_library")

package(default_visibility = ["//:__subpackages__"])

# What a kernel does with one row or item. It is C, and the CPU back end runs it too.
cc_library(
    name = "shared",
    hdrs = [
        "bound.h",
        "columns.h",
        "job.h",
        "map.h",
        "pixel.h",
        "shapes.h",
    ],
    deps = ["//lib:api"],
)

cuda_library(
    name = "kernels",
    srcs = glob(["*.cu"]),
    hdrs = ["launch.h"] + glob(["*.cuh"]),
    deps = [":shared"],
)
