package(default_visibility = ["//:__subpackages__"])

filegroup(
    name = "header_files",
    srcs = glob(
        ["include/**/*.h"],
        exclude = [
            "include/packmin/dense.h",
            "include/packmin/detail/dense/**",
            "include/packmin/reduce.h",
            "include/packmin/request.h",
        ],
    ),
)

cc_library(
    name = "header",
    hdrs = [":header_files"],
    includes = ["include"],
)

cc_library(
    name = "api",
    hdrs = [
        "include/packmin/dense.h",
        "include/packmin/reduce.h",
        "include/packmin/request.h",
    ],
    deps = [":header"],
)

# <packmin/dense.cuh>: reduce and scan with a user's own operator.
cc_library(
    name = "dense_header",
    hdrs = ["include/packmin/dense.cuh"] + glob(["include/packmin/detail/dense/*"]),
    deps = [":header"],
)

# For tests that compile the CPU half themselves, under a sanitizer.
filegroup(
    name = "cpu_sources",
    srcs = [
        "//lib/api:sources",
        "//lib/cpu:sources",
        "//lib/cuda:no_cuda.c",
        "//lib/plan:sources",
    ],
)

cc_library(
    name = "packmin",
    linkopts = [
        "-lm",
        "-pthread",
    ],
    deps = ["//lib/api"],
)

cc_binary(
    name = "libpackmin.so",
    additional_linker_inputs = ["exports.map"],
    linkopts = [
        "-Wl,--version-script=$(location exports.map)",
        "-Wl,-soname,libpackmin.so.1",
    ],
    linkshared = True,
    deps = [":packmin"],
)

# One archive of the host code and the kernels. Its users link the CUDA runtime.
cc_static_library(
    name = "static",
    deps = [":packmin"],
)

genrule(
    name = "single_header",
    srcs = [":header_files"],
    outs = ["single/packmin.h"],
    cmd = "$(location @test_tools//:python) $(location //tools:bundle.py) lib/include/packmin.h > $@",
    tools = [
        "//tools:bundle.py",
        "@test_tools//:python",
    ],
)

exports_files([
    "include/packmin/dense.h",
    "include/packmin/reduce.h",
    "include/packmin/request.h",
])
