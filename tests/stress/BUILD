load("//tools:rules.bzl", "C11", "cuda_library", "if_cuda")
load(":sanitizers.bzl", "sanitized_test")

FLAGS = C11 + ["-fvisibility=hidden"] + if_cuda(["-DWITH_CUDA"])

HARNESS = [
    "cpu.c",
    "input.c",
    "options.c",
    "oracle.c",
    "report.c",
    "round.c",
    "schedule.c",
    "campaign.c",
    "shrink.c",
    "subject.c",
    "trial.c",
    "watchdog.c",
]

MATRIX = [
    "library.c",
    "matrix.c",
    "offers_cpu.c",
]

cc_library(
    name = "headers",
    hdrs = glob([
        "*.cuh",
        "*.h",
        "include/packmin/*.h",
    ]),
    includes = ["include"],
    deps = ["//lib:api"],
)

cuda_library(
    name = "gpu",
    srcs = ["gpu.cu"],
    deps = [":headers"],
)

# <packmin/stress.h>, for a user's own reduction. It does not need libpackmin.
cc_library(
    name = "harness",
    srcs = HARNESS + select({
        "//tools:no_cuda": ["no_gpu.c"],
        "//conditions:default": [],
    }),
    copts = FLAGS,
    linkopts = [
        "-lm",
        "-pthread",
    ],
    linkstatic = True,
    visibility = ["//visibility:public"],
    deps = [":headers"] + if_cuda([":gpu"]),
)

# For builds outside Bazel. A shared library would have its own CUDA runtime, and miss a subject's failed launches.
cc_static_library(
    name = "packmin_stress",
    visibility = ["//visibility:public"],
    deps = [":harness"],
)

cc_library(
    name = "archive",
    srcs = [":packmin_stress"],
)

cuda_library(
    name = "offers_gpu",
    srcs = ["offers_gpu.cu"],
    deps = [":headers"],
)

cc_library(
    name = "matrix",
    srcs = MATRIX,
    copts = FLAGS,
    deps = [
        ":harness",
        "//lib:packmin",
    ] + if_cuda([":offers_gpu"]),
)

cc_binary(
    name = "stress",
    srcs = ["main.c"],
    copts = FLAGS,
    visibility = ["//visibility:public"],
    deps = [":matrix"],
)

cuda_library(
    name = "example_main",
    srcs = ["example.cu"],
    deps = [
        ":archive",
        ":headers",
    ],
)

cc_binary(
    name = "example",
    linkopts = ["-lm"],
    deps = [":example_main"],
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
    deps = [":headers"],
) for name, widening in BUGS.items()]

[cc_library(
    name = name,
    srcs = [
        "bugs_cpu.c",
        "hunt.c",
    ],
    copts = FLAGS + widening,
    deps = [":harness"] + if_cuda([name + "_gpu"]),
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
        ":matrix",
        "//tests/support:shim",
    ],
)

cc_test(
    name = "command_test",
    srcs = [
        "child.c",
        "command_test.c",
    ],
    copts = C11,
    data = [":stress"] + if_cuda([":example"]),
    deps = [
        ":plain_bugs",
        "//tests/support:shim",
    ],
)

# 384 rounds visit each of the CPU's cases, and give the library 48 bulk rounds on several threads.
[sanitized_test(
    name = name,
    srcs = HARNESS + MATRIX + [
        "main.c",
        "no_gpu.c",
        "//lib:cpu_sources",
    ],
    args = [
        "--seed=1",
        "--size=small",
        "--only=cpu/*",
        "--rounds=384",
    ],
    sanitizers = sanitizers,
    deps = [
        ":headers",
        "//lib:internal",
    ],
) for name, sanitizers in {
    "asan_ubsan_test": "address,undefined",
    "tsan_test": "thread",
}.items()]

exports_files(["include/packmin/stress.h"])
