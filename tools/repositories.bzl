"""Repositories that point at tools already on this machine."""

_CUDA_BUILD = """
package(default_visibility = ["//visibility:public"])

exports_files(["lib/libcudart_static.a", "nvcc"])

cc_library(
    name = "runtime",
    srcs = ["lib/libcudart_static.a"],
    hdrs = glob(["include/*.h", "include/*.hpp", "include/crt/*"]),
    includes = ["include"],
    linkopts = ["-lstdc++", "-ldl", "-lrt", "-pthread"],
)

cc_library(
    name = "nvrtc",
    linkopts = ["-L{lib}", "-Wl,--disable-new-dtags,-rpath,{lib}", "-lnvrtc"],
    deps = [":runtime"],
)
"""

def _cuda_toolkit(ctx):
    home = ctx.os.environ.get("CUDA_HOME")
    nvcc = ctx.path(home + "/bin/nvcc") if home else ctx.which("nvcc")
    if not nvcc or not nvcc.exists:
        fail("nvcc was not found: set CUDA_HOME, or build with --config=cpu")
    root = nvcc.realpath.dirname.dirname
    target = root.get_child("targets", "x86_64-linux" if ctx.os.arch == "amd64" else "sbsa-linux")
    if ctx.os.arch != "amd64" and not target.exists:
        target = root.get_child("targets", "aarch64-linux")  # Jetson
    if not target.get_child("lib", "libcudart_static.a").exists:
        fail("%s has no lib/libcudart_static.a: set CUDA_HOME to a whole CUDA Toolkit" % target)
    ctx.symlink(target.get_child("lib", "libcudart_static.a"), "lib/libcudart_static.a")
    ctx.symlink(target.get_child("include"), "include")

    # The version is in the script so that a new toolkit rebuilds every kernel.
    version = ctx.execute([nvcc, "--version"]).stdout.strip().splitlines()[-1]
    ctx.file("nvcc", '#!/bin/sh\n# %s\nexec "%s" "$@"\n' % (version, nvcc.realpath))
    ctx.file("BUILD", _CUDA_BUILD.format(lib = target.get_child("lib")))

cuda_toolkit = repository_rule(
    doc = "The CUDA Toolkit at $CUDA_HOME, or else the one whose nvcc is on PATH.",
    implementation = _cuda_toolkit,
    environ = ["CUDA_HOME"],
    local = True,
)

_TEST_TOOLS_BUILD = """
package(default_visibility = ["//visibility:public"])

exports_files(["clang", "python"])
"""

# With the C++ runtime that it was built against, which may be newer than the machine's.
_BUILT_GTEST = """
cc_library(
    name = "gtest",
    hdrs = glob(["include/gtest/**"]),
    includes = ["include"],
    linkopts = ["-L{lib}", "-Wl,--disable-new-dtags,-rpath,{lib}", "-lgtest", "-pthread"],
)
"""

_GTEST_FROM_SOURCE = """
cc_library(
    name = "gtest",
    srcs = ["src/gtest-all.cc"],
    hdrs = glob(["include/gtest/**"]),
    textual_hdrs = glob(["src/*"]),
    copts = ["-O0"],
    includes = [".", "include"],
    linkopts = ["-pthread"],
)
"""

def _test_tools(ctx):
    tools = ctx.workspace_root.get_child(".tools")
    if not tools.get_child("gtest").exists:
        fail("the test tools are not installed: run ./run test")
    source = ctx.os.environ.get("GTEST_SOURCE")
    if source:
        ctx.symlink(source + "/src", "src")
    ctx.symlink(source + "/include" if source else tools.get_child("gtest", "include"), "include")
    for name, path in [("clang", "clang/bin/clang"), ("python", "venv/bin/python")]:
        ctx.file(name, '#!/bin/sh\nexec "%s/%s" "$@"\n' % (tools, path))
    gtest = _GTEST_FROM_SOURCE if source else _BUILT_GTEST.format(lib = tools.get_child("gtest", "lib"))
    ctx.file("BUILD", _TEST_TOOLS_BUILD + gtest)

test_tools = repository_rule(
    doc = "GoogleTest, clang and Python, as ./run installs them under .tools/. A cross build gives $GTEST_SOURCE.",
    implementation = _test_tools,
    environ = ["GTEST_SOURCE"],
    local = True,
)
