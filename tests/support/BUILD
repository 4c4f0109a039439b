load("//tools:rules.bzl", "C11")

package(
    default_testonly = True,
    default_visibility = ["//:__subpackages__"],
)

cc_library(
    name = "memory",
    srcs = ["memory.c"],
    hdrs = [
        "memory.h",
        "random.h",
        "shim.h",
    ],
    copts = C11,
    defines = select({
        "//tools:no_cuda": [],
        "//conditions:default": ["WITH_CUDA"],
    }),
    deps = select({
        "//tools:no_cuda": [],
        "//conditions:default": ["@cuda//:runtime"],
    }),
)

cc_library(
    name = "shim",
    srcs = ["shim.cc"],
    copts = ["-std=c++17"],
    deps = [
        ":memory",
        "@test_tools//:gtest",
    ],
)
