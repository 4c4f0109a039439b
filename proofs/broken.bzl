"""Shows that the proofs can fail: each must reject a mutant, a shipped header with one passage replaced."""

load("//tools:rules.bzl", "C11")

def _mutant_impl(ctx):
    sources = [file for file in ctx.files._shipped if file.basename == ctx.attr.file]
    if len(sources) != 1:
        fail("%s is not the name of one shipped header" % ctx.attr.file)
    ctx.actions.run(
        executable = ctx.file._python,
        arguments = [ctx.file._mutate.path, sources[0].path, ctx.attr.old, ctx.attr.new, ctx.outputs.out.path],
        inputs = [ctx.file._mutate] + sources,
        outputs = [ctx.outputs.out],
        mnemonic = "Mutate",
    )

_mutant = rule(
    implementation = _mutant_impl,
    attrs = {
        "file": attr.string(),
        "new": attr.string(),
        "old": attr.string(),
        "out": attr.output(),
        "_mutate": attr.label(default = "//proofs:mutate.py", allow_single_file = True),
        "_python": attr.label(default = "@test_tools//:python", allow_single_file = True),
        "_shipped": attr.label(default = "//proofs:shipped"),
    },
)

def mutant(name, file, old, new):
    """Writes NAME.h, a copy of a shipped header in which `new` replaces the only occurrence of `old`.

    Args:
      name: the variant's name.
      file: the header's base name.
      old: a passage of it. The build fails unless it occurs exactly once.
      new: what takes its place.

    Returns:
      Compiler flags that read the copy first, so that its include guard shuts the original out.
    """
    _mutant(name = name + "_source", file = file, old = old, new = new, out = name + ".h")
    return ["-iquote", "lib/include/packmin/detail", "-include", "$(GENDIR)/%s/%s.h" % (native.package_name(), name)]

def rejection_test(name, command, data, fault):
    """Passes if `command` exits with 1 and prints `fault`."""
    native.sh_test(
        name = "rejects_" + name,
        srcs = [Label("//proofs:rejects.sh")],
        args = command,
        data = data,
        env = {"FAULT": fault},
    )

def broken_c_proof(name, file, old, new, case, fault, srcs, deps, copts = []):
    """Builds a proof in C on a mutant, and tests that it fails.

    Args:
      name: as for `mutant`.
      file: as for `mutant`.
      old: as for `mutant`.
      new: as for `mutant`.
      case: a GoogleTest filter for the cases to run.
      fault: what they must print.
      srcs: the proof's sources that include the header.
      deps: the rest of the proof.
      copts: more flags for `srcs`.
    """
    flags = mutant(name, file, old, new)

    # Broken code may well draw warnings.
    native.cc_binary(name = name, srcs = srcs + [name + ".h"], copts = C11 + copts + flags + ["-w"], deps = deps)
    rejection_test(name, ["$(rootpath %s)" % name, "--gtest_filter=" + case], [name], fault)
