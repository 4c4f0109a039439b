load(":solver.bzl", "broken_solver_proof", "solver_test", "subjects_ir")

package(default_testonly = True)

subjects_ir(name = "subjects")

solver_test(
    name = "encodings_test",
    ir = "subjects.ll",
)

solver_test(
    name = "bound_test",
    ir = "subjects.ll",
)

[broken_solver_proof(
    name = name,
    case = case,
    claims = "encodings_test.py",
    file = file,
    new = new,
    old = old,
    sentence = sentence,
) for name, case, file, old, new, sentence in [
    (
        "negative_zero_below_zero",
        "smaller_word and f64",
        "keys.h",
        "bits > PKMI_SIGN ?",
        "bits >= PKMI_SIGN ?",
        "order is preserved",
    ),
    (
        "no_room_for_nat",
        "smaller_word and time",
        "keys.h",
        " + pkmi_room_for_nat(kind, op)",
        "",
        "order is preserved",
    ),
    (
        "first_that_loses_the_sign",
        "inverts and i64",
        "words.h",
        "row_key << 1 | payload >> 63",
        "row_key << 1",
        "decoding inverts packing",
    ),
    (
        "last_whose_row_zero_can_be_empty",
        "packs_to_empty and u64",
        "words.h",
        "~(row + 1) : row",
        "~row : row",
        "no real word equals empty",
    ),
    (
        "widening_that_sign_extends_the_row",
        "widening",
        "words.h",
        "word.hi & 0xFFFFFFFFU",
        "(pkmi_u64)(int)word.hi",
        "widening gives the wide word",
    ),
    (
        "widening_that_drops_a_key_bit",
        "widening",
        "words.h",
        "pkmi_payload(from, op, word), (",
        "pkmi_payload(from, op, word) << 1, (",
        "widening keeps order",
    ),
    (
        "shift_by_the_whole_width",
        "inverts and narrow",
        "words.h",
        "? 1 : 32;",
        "? 1 : 64;",
        "decoding inverts packing",
    ),
]]

# These touch only pkmi_bound's last parameter, so they outlive any retuning of its body.
[broken_solver_proof(
    name = name,
    case = width,
    claims = "bound_test.py",
    file = "bound.h",
    new = "pkm_wide worst) { " + statement,
    old = "pkm_wide worst) {",
    sentence = "the bound never rejects a winner",
) for name, width, statement in [
    ("narrow_bound_that_forgets_the_row", "narrow", "worst.hi = worst.hi >> 32 << 32;"),
    ("wide_bound_that_forgets_the_row", "wide", "worst.lo = 1;"),
]]

solver_test(
    name = "sums_test",
    ir = "subjects.ll",
)

[broken_solver_proof(
    name = name,
    case = case,
    claims = "sums_test.py",
    file = "digits.h",
    new = new,
    old = old,
    sentence = sentence,
) for name, case, old, new, sentence in [
    ("split_that_misplaces_denormals", "splitting and f32", "(exponent ? exponent : 1)", "exponent", "splitting is exact"),
    ("sum_that_loses_a_borrow", "overflow", "? ~0ULL : 1;", "? 0 : 1;", "no carry is lost"),
    ("rounding_of_ties_away_from_zero", "rounding and f32", " && (kept & 1)", "", "rounding is right"),
]]
