load("//tools:rules.bzl", "C11", "cuda_library", "if_cuda")

package(default_testonly = True)

cc_library(
    name = "problem",
    srcs = [
        "oracle.c",
        "problem.c",
    ],
    hdrs = ["problem.h"],
    copts = C11,
    deps = [
        "//lib/plan",
        "//tests/support:scenario",
    ],
)

cuda_library(
    name = "operator",
    srcs = ["operator_test.cu"],
    deps = [
        "//lib:dense_header",
        "//tests/support:scenario",
    ],
    alwayslink = True,
)

cc_test(
    name = "dense_test",
    srcs = [
        "arguments_test.c",
        "arithmetic_test.c",
        "huge_test.c",
        "order_test.c",
    ] + if_cuda(["launch_test.c"]),
    copts = C11,
    deps = [":problem"] + if_cuda([
        ":operator",
        "//kernels",
    ]),
)
