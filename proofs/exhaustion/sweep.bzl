"""The 32-bit sweep, on the shipped header or a mutant of it."""

load("//proofs:broken.bzl", "mutant", "rejection_test")
load("//proofs:clang.bzl", "clang_output")

def sweep_object(name, hdrs = [], flags = []):
    """Makes NAME.o with clang, which vectorises the walk over floats. GCC does not, and takes six times as long."""
    clang_output(
        name + ".o",
        "sweep.c",
        hdrs + ["ops.h", "sweep.h"],
        flags + ["-c", "-O3", "-fPIC"],
    )

def broken_sweep(name, file, old, new, case, fault):
    """As broken_c_proof, for the sweep."""
    sweep_object(name, [name + ".h"], mutant(name, file, old, new))
    native.cc_binary(name = name, srcs = [name + ".o"], deps = [":sweep_cases"])
    rejection_test(name, ["$(rootpath %s)" % name, "--gtest_filter=" + case], [name], fault)
