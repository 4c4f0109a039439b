"""How Packmin's C and CUDA are compiled."""

load(":gpu_architectures.bzl", "GPU_ARCHITECTURES", "TUNED_ARCHITECTURE")

WARNINGS = ["-Wall", "-Wextra", "-Wshadow", "-Wconversion"]

C11 = ["-std=c11", "-D_GNU_SOURCE", "-pedantic"] + WARNINGS

def if_cuda(items, otherwise = []):
    """`items`, or `otherwise` under --config=cpu."""
    return select({Label("//tools:no_cuda"): otherwise, "//conditions:default": items})

def layer(name, users, deps, srcs = None):
    """A folder of lib/ as a library. `users` names, with spaces between, the packages that may depend on it."""
    native.filegroup(name = "sources", srcs = native.glob(["*.c", "*.h"], allow_empty = True), visibility = ["//lib:__pkg__"])
    native.cc_library(
        name = name,
        srcs = srcs or native.glob(["*.c"], allow_empty = True),
        hdrs = native.glob(["*.h"], allow_empty = True),
        copts = C11 + ["-O3", "-fvisibility=hidden"],
        linkstatic = True,
        alwayslink = True,
        visibility = ["//tests:__subpackages__"] + ["//%s:__pkg__" % user for user in users.split(" ")],
        deps = deps,
    )

# To build quickly: machine code for one GPU, and PTX that the driver compiles for every other.
_OLDEST = ["-gencode=arch=compute_{0},code=compute_{0}".format(GPU_ARCHITECTURES[0])]
_TARGETS = select({
    Label("//tools:compute_75"): _OLDEST,
    "//conditions:default": _OLDEST + ["-gencode=arch=compute_{0},code=[sm_{0},compute_{0}]".format(TUNED_ARCHITECTURE)],
})

def _cuda_objects_impl(ctx):
    compiler = ctx.toolchains["@bazel_tools//tools/cpp:toolchain_type"].cc
    headers = cc_common.merge_cc_infos(cc_infos = [dep[CcInfo] for dep in ctx.attr.deps]).compilation_context
    folders = depset(transitive = [headers.quote_includes, headers.includes, headers.system_includes])
    objects = [ctx.actions.declare_file("%s/%s.pic.o" % (ctx.label.name, src.short_path)) for src in ctx.files.srcs]
    for src, output in zip(ctx.files.srcs, objects):
        arguments = ctx.actions.args()
        arguments.add_all(["-ccbin", compiler.compiler_executable, "-c", src, "-o", output])
        arguments.add_all(["-O3", "-std=c++17", "-Xcompiler=-fPIC,-fvisibility=hidden"] + ctx.attr.copts)
        arguments.add_all(folders, format_each = "-I%s")
        ctx.actions.run(
            executable = ctx.file._nvcc,
            arguments = [arguments],
            inputs = depset([src], transitive = [headers.headers]),
            outputs = [output],
            use_default_shell_env = True,
            mnemonic = "Nvcc",
            progress_message = "Compiling %s" % src.short_path,
        )
    return [DefaultInfo(files = depset(objects))]

_cuda_objects = rule(
    implementation = _cuda_objects_impl,
    attrs = {
        "copts": attr.string_list(),
        "deps": attr.label_list(providers = [CcInfo]),
        "srcs": attr.label_list(allow_files = [".cu"]),
        "_nvcc": attr.label(default = "@packmin_cuda//:nvcc", allow_single_file = True),
    },
    toolchains = ["@bazel_tools//tools/cpp:toolchain_type"],
)

def cuda_library(name, srcs, hdrs = [], deps = [], copts = [], testonly = None, **kwargs):
    """A cc_library of .cu files, linked with the static CUDA runtime.

    Args:
      name: the library's name.
      srcs: .cu files.
      hdrs: headers, for the sources and for dependents.
      deps: cc_library targets.
      copts: more flags for nvcc.
      testonly: as for any rule.
      **kwargs: passed to the cc_library.
    """
    native.cc_library(name = name + "_headers", hdrs = hdrs, deps = deps + [Label("@packmin_cuda//:runtime")], testonly = testonly)
    _cuda_objects(
        name = name + "_objects",
        srcs = srcs,
        copts = copts + _TARGETS,
        testonly = testonly,
        deps = [name + "_headers"],
    )
    native.cc_library(
        name = name,
        srcs = [name + "_objects"],
        linkstatic = True,
        testonly = testonly,
        deps = [name + "_headers"],
        **kwargs
    )
