"""Defines the tests that run z3 on the shipped headers or a mutant of one."""

load("//proofs:broken.bzl", "mutant", "rejection_test")
load("//proofs:clang.bzl", "clang_output")

_TOOLS = ["claim.py", "floats.py", "ir.py", "@test_tools//:python"]

def subjects_ir(name, src = "subjects.c", hdrs = [], flags = []):
    """Makes NAME.ll from `src`, with only the scalar instructions that ir.py reads."""
    scalar = ["-fno-vectorize", "-fno-slp-vectorize", "-fno-jump-tables"]
    clang_output(name + ".ll", src, hdrs, flags + ["-S", "-emit-llvm", "-O2"] + scalar)

def _arguments(ir, claims):
    return ["$(rootpath %s)" % each for each in ["@test_tools//:python", ir, claims]]

def solver_test(name, ir):
    """Proves the claims in NAME.py of the functions in `ir`."""
    native.sh_test(name = name, srcs = ["solve.sh"], args = _arguments(ir, name + ".py"), data = _TOOLS + [ir, name + ".py"])

def broken_solver_proof(name, file, old, new, claims, case, sentence, src = "subjects.c"):
    """Tests that the solver finds a counterexample on a mutant.

    Args:
      name: as for `mutant`.
      file: as for `mutant`.
      old: as for `mutant`.
      new: as for `mutant`.
      claims: the Python file of claims.
      case: a pytest -k expression for those to try.
      sentence: the claim that must be refuted.
      src: the C file that the claims are about.
    """
    ir = name + ".ll"
    subjects_ir(name, src, [name + ".h"], mutant(name, file, old, new))
    command = ["$(rootpath solve.sh)"] + _arguments(ir, claims) + ["--exitfirst", "-k", "'%s'" % case]
    rejection_test(name, command, _TOOLS + ["solve.sh", ir, claims], "counterexample to: " + sentence)
