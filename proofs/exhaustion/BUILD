load("//proofs:broken.bzl", "broken_c_proof")
load("//tools:rules.bzl", "C11")
load(":sweep.bzl", "broken_sweep", "sweep_object")

package(default_testonly = True)

cc_library(
    name = "common",
    hdrs = ["ops.h"],
    linkopts = ["-lm"],
    deps = [
        "//lib/core",
        "//tests/support:shim",
    ],
)

cc_library(
    name = "sweep_cases",
    srcs = [
        "sweep.h",
        "sweep_test.c",
    ],
    copts = C11,
    linkstatic = True,
    deps = [":common"],
    alwayslink = True,
)

sweep_object(name = "sweep")

cc_test(
    name = "sweep_test",
    timeout = "long",
    srcs = ["sweep.o"],
    deps = [":sweep_cases"],
)

[cc_test(
    name = name,
    srcs = [name + ".c"],
    copts = C11,
    deps = [":common"],
) for name in [
    "merge_test",
    "small_types_test",
]]

broken_sweep(
    name = "floats_compared_as_integers",
    case = "*F32*",
    fault = "misordered",
    file = "keys.h",
    new = "if (0) key =",
    old = "if (pkmi_is_float(kind)) key =",
)

broken_sweep(
    name = "infinity_taken_for_nan",
    case = "*F32*",
    fault = "wrongly_empty",
    file = "keys.h",
    new = ">= 0x7F800000U",
    old = "> 0x7F800000U",
)

broken_sweep(
    name = "last_row_off_by_one",
    case = "*U32*",
    fault = "misread",
    file = "words.h",
    new = ">> below)",
    old = ">> below) - 1",
)

broken_sweep(
    name = "widening_that_moves_the_row",
    case = "*I32*",
    fault = "miswidened",
    file = "words.h",
    new = "pkmi_lift(word), 1)",
    old = "pkmi_lift(word), 0)",
)

[broken_c_proof(
    name = name,
    srcs = [proof],
    case = case,
    fault = fault,
    file = file,
    new = new,
    old = old,
    deps = [":common"],
) for name, proof, case, file, old, new, fault in [
    (
        "f16_denormals_halved",
        "small_types_test.c",
        "*Float*",
        "columns.h",
        "0x1p-24F",
        "0x1p-25F",
        "not true: exact",
    ),
    (
        "merge_that_forgets_the_offset",
        "merge_test.c",
        "*Keeps*",
        "table_ops.h",
        "merge->row_offset",
        "0",
        "not true: keeps_the_smallest",
    ),
    (
        "merge_that_keeps_duplicates",
        "merge_test.c",
        "*Idempotent",
        "table_ops.h",
        "theirs += !pkm_wide_less(a, b);",
        "theirs += pkm_wide_less(b, a);",
        "not true: idempotent",
    ),
    (
        "merge_that_keeps_our_own",
        "merge_test.c",
        "*Commutative*",
        "table_ops.h",
        "kept > ours && theirs > 0",
        "kept > ours && theirs > 0 && pkm_wide_is_empty(pkmi_get(mode, words, first))",
        "not true: commutative",
    ),
    (
        "merge_that_moves_rows_each_time",
        "merge_test.c",
        "*Associative*",
        "table_ops.h",
        "merge->row_offset",
        "merge->row_offset + 1",
        "not true: associative",
    ),
]]
