"""Compiles a proof's C file with the pinned clang, whatever compiler builds the rest."""

def clang_output(name, src, hdrs, flags):
    """Compiles one C file against the shipped headers.

    Args:
      name: the output file.
      src: the C file.
      hdrs: what it includes besides them.
      flags: what to make of it.
    """
    native.genrule(
        name = "compile_" + name,
        srcs = [src, Label("//proofs:shipped")] + hdrs,
        outs = [name],
        cmd = " ".join(["$(location @test_tools//:clang) -std=c11 -I. -Ilib/include"] + flags + ["$(location %s) -o $@" % src]),
        tools = ["@test_tools//:clang"],
    )
