load("//tools:rules.bzl", "C11", "cuda_library")

exports_files(["argmin.c"])

[cc_binary(
    name = name,
    srcs = [name + ".c"],
    copts = C11,
    deps = ["//:packmin"],
) for name in [
    "aggregate",
    "dense_rows",
    "where_max",
]]

cc_binary(
    name = "points_on_gpu",
    srcs = ["points_on_gpu.c"],
    copts = C11,
    deps = [
        "//:packmin",
        "@packmin_cuda//:runtime",
    ],
)

ON_GPU = {
    "argmin_kernel": "//:header",
    "exact_sum": "//:header",
    "latest_event": "//:header",
    "racy": "//:stress",
    "recurrence": "//:dense_header",
    "shortest_paths": "//:header",
    "three_nearest": "//:header",
    "zbuffer": "//:header",
}

[cuda_library(
    name = name + "_main",
    srcs = [name + ".cu"],
    hdrs = ["common.cuh"],
    deps = [library],
) for name, library in ON_GPU.items()]

[cc_binary(
    name = name,
    deps = [name + "_main"],
) for name in ON_GPU]
