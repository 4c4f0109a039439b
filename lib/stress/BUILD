load("//tools:rules.bzl", "C11", "cuda_library", "if_cuda")

FLAGS = C11 + ["-fvisibility=hidden"] + if_cuda(["-DWITH_CUDA"])

TESTS = ["//tests/stress:__pkg__"]

MATRIX = [
    "adds_cpu.c",
    "aggregate.c",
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
    visibility = TESTS,
    deps = ["//lib:api"],
)

[cuda_library(
    name = source.removesuffix(".cu"),
    srcs = [source],
    deps = [":headers"],
) for source in glob(["*.cu"])]

# <packmin/stress.h>, for a user's own reduction. It does not need libpackmin. Its public label is //:stress.
cc_library(
    name = "harness",
    srcs = glob(
        ["*.c"],
        exclude = MATRIX + [
            "binding.c",
            "main.c",
        ],
    ),
    copts = FLAGS,
    linkopts = [
        "-lm",
        "-pthread",
    ],
    linkstatic = True,
    visibility = TESTS + ["//:__pkg__"],
    deps = [":headers"] + if_cuda([":gpu"]),
)

# For builds outside Bazel. A shared library would have its own CUDA runtime, and miss a subject's failed launches.
cc_static_library(
    name = "packmin_stress",
    visibility = TESTS,
    deps = [":harness"],
)

# For packmin.stress.
cc_binary(
    name = "libpackmin_stress_python.so",
    srcs = ["binding.c"],
    additional_linker_inputs = ["exports.map"],
    copts = FLAGS,
    linkopts = ["-Wl,--version-script=$(location exports.map)"],
    linkshared = True,
    deps = [":harness"],
)

# The cases that test Packmin's own header and library.
cc_library(
    name = "matrix",
    srcs = MATRIX,
    copts = FLAGS,
    visibility = TESTS,
    deps = [
        ":harness",
        "//lib:packmin",
    ] + if_cuda([
        ":adds_gpu",
        ":offers_gpu",
    ]),
)

cc_binary(
    name = "stress",
    srcs = ["main.c"],
    copts = FLAGS,
    visibility = TESTS,
    deps = [":matrix"],
)

# For tests that compile the whole command themselves, under a sanitizer.
filegroup(
    name = "cpu_sources",
    srcs = glob(["*.c"]),
    visibility = TESTS,
)

exports_files(
    [
        "include/packmin/stress.h",
        "main.c",
    ],
    visibility = TESTS + ["//tests:__pkg__"],
)
