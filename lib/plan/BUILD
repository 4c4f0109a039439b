load("//tools:rules.bzl", "layer")

layer(
    name = "plan",
    users = "lib/api lib/cpu lib/cuda",
    deps = ["//lib/core"],
)
