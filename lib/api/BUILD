load("//tools:rules.bzl", "layer")

layer(
    name = "api",
    users = "lib",
    deps = [
        "//lib/cpu",
        "//lib/cuda",
    ],
)
