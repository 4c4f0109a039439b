load("//tools:rules.bzl", "layer")

layer(
    name = "cpu",
    users = "lib/api",
    deps = ["//lib/plan"],
)
