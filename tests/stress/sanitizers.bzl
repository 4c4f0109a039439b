"""The stress tester's CPU half under the compiler's sanitizers."""

load("//tools:rules.bzl", "C11")

def sanitized_test(name, sanitizers, srcs, deps, args):
    """A test that compiles all of its sources, the library's among them, under some sanitizers.

    Args:
      name: the test's name.
      sanitizers: the value of -fsanitize.
      srcs: every C file of the program.
      deps: libraries of headers alone.
      args: the program's flags.
    """
    flags = ["-fsanitize=" + sanitizers, "-fno-sanitize-recover=all"]
    native.cc_test(
        name = name,
        srcs = srcs,
        args = args,
        copts = C11 + flags + ["-O1", "-g1"],
        env = {"TSAN_OPTIONS": "halt_on_error=1"},
        linkopts = flags + ["-lm", "-pthread"],
        deps = deps,
    )
