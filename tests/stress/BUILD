load("//tools:rules.bzl", "C11", "cuda_library", "if_cuda")
load(":sanitizers.bzl", "sanitized_test")

FLAGS = C11 + if_cuda(["-DWITH_CUDA"])

# Release 1.0.0 had the tester in this package, so its public labels and paths stay valid here. The header is a
# symbolic link. The command and the archive are linked again, as an alias would put no file in this package's
# folder of bazel-bin.
exports_files(["include/packmin/stress.h"])

alias(
    name = "harness",
    actual = "//lib/stress:harness",
    visibility = ["//visibility:public"],
)

cc_binary(
    name = "stress",
    srcs = ["//lib/stress:main.c"],
    copts = C11,
    visibility = ["//visibility:public"],
    deps = ["//lib/stress:matrix"],
)

cc_static_library(
    name = "packmin_stress",
    visibility = ["//visibility:public"],
    deps = ["//lib/stress:harness"],
)

# The examples in docs/stress.md, linked with the archive as a build outside Bazel would link them.
cc_library(
    name = "archive",
    srcs = ["//lib/stress:packmin_stress"],
)

EXAMPLES = [
    "example",
    "sum_example",
]

[cuda_library(
    name = name + "_main",
    srcs = [name + ".cu"],
    deps = [
        ":archive",
        "//lib/stress:headers",
    ],
) for name in EXAMPLES]

[cc_binary(
    name = name,
    linkopts = ["-lm"],
    deps = [name + "_main"],
) for name in EXAMPLES]

cc_library(
    name = "bug_headers",
    hdrs = [
        "known_bugs.h",
        "widening.h",
        "wrong_reductions.h",
        "wrong_sums.h",
    ],
    deps = ["//lib/stress:headers"],
)

# The known bugs, with and without delays inside their races.
BUGS = {
    "plain_bugs": [],
    "widened_bugs": ["-DWIDEN_RACES"],
}

[cuda_library(
    name = name + "_gpu",
    srcs = ["bugs_gpu.cu"],
    copts = widening,
    deps = [":bug_headers"],
) for name, widening in BUGS.items()]

[cc_library(
    name = name,
    srcs = [
        "bugs_cpu.c",
        "known_bugs.c",
    ],
    copts = FLAGS + widening,
    deps = [
        ":bug_headers",
        "//lib/stress:harness",
    ] + if_cuda([name + "_gpu"]),
) for name, widening in BUGS.items()]

cc_binary(
    name = "measure_bugs",
    srcs = ["measure_bugs.c"],
    copts = FLAGS,
    deps = [":plain_bugs"],
)

cc_test(
    name = "bugs_test",
    srcs = ["bugs_test.c"],
    copts = C11,
    deps = [
        ":widened_bugs",
        "//tests/support:shim",
    ],
)

cc_test(
    name = "matrix_test",
    srcs = ["matrix_test.c"],
    copts = C11,
    deps = [
        "//lib/stress:matrix",
        "//tests/support:shim",
    ],
)

cc_test(
    name = "sum_inputs_test",
    srcs = ["sum_inputs_test.c"],
    copts = C11,
    deps = [
        "//lib/plan",
        "//lib/stress:matrix",
        "//tests/support:shim",
    ],
)

cc_test(
    name = "command_test",
    srcs = [
        "child.c",
        "child.h",
        "command_test.c",
    ],
    copts = C11,
    data = [
        ":stress",
        "//lib/stress",
    ] + if_cuda(EXAMPLES),
    deps = [
        ":plain_bugs",
        "//tests/support:shim",
    ],
)

# 384 rounds visit each of the CPU's cases, and give the library 48 bulk rounds on several threads. The sums
# get a third as many of each.
[sanitized_test(
    name = name,
    srcs = [
        "//lib:cpu_sources",
        "//lib/stress:cpu_sources",
    ],
    args = [
        "--seed=1",
        "--size=small",
        "--only=*cpu/*",
        "--rounds=384",
    ],
    sanitizers = sanitizers,
    deps = [
        "//lib/core",
        "//lib/stress:headers",
    ],
) for name, sanitizers in {
    "asan_ubsan_test": "address,undefined",
    "tsan_test": "thread",
}.items()]
