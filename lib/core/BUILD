load("//tools:rules.bzl", "layer")

layer(
    name = "core",
    users = "kernels lib/api lib/cpu lib/cuda lib/plan proofs proofs/exhaustion",
    deps = [
        "//lib:api",
        "//lib:dense_header",
    ],
)
