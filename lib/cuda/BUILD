load("//tools:rules.bzl", "host_library", "if_cuda")

package(default_visibility = [
    "//lib:__pkg__",
    "//lib/api:__pkg__",
])

host_library(
    name = "cuda",
    srcs = select({
        "//tools:no_cuda": ["no_cuda.c"],
        "//conditions:default": ["executor.c"],
    }),
    deps = [
        "//lib/core",
        "//lib/plan",
    ] + if_cuda(["//kernels"]),
)

exports_files(["no_cuda.c"])
