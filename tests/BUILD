load("//tools:rules.bzl", "C11")

cc_test(
    name = "bound_test",
    srcs = ["bound_test.c"],
    copts = C11,
    deps = [
        "//kernels:shared",
        "//tests/support:shim",
    ],
)
