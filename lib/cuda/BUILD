load("//tools:rules.bzl", "if_cuda", "layer")

layer(
    name = "cuda",
    srcs = if_cuda(
        ["executor.c"],
        ["no_cuda.c"],
    ),
    users = "lib/api",
    deps = ["//lib/plan"] + if_cuda(["//kernels"]),
)

exports_files(["no_cuda.c"])
