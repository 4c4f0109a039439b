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
    ("rounding_of_ties_away_from_zero", "rounding and f32", " - (kept & 1)", " - 1", "rounding is right"),
]]

subjects_ir(
    name = "planes",
    src = "planes.c",
)

solver_test(
    name = "planes_test",
    ir = "planes.ll",
)

[broken_solver_proof(
    name = name,
    src = "planes.c",
    case = case,
    claims = "planes_test.py",
    file = file,
    new = new,
    old = old,
    sentence = sentence,
) for name, case, file, old, new, sentence in [
    ("number_that_takes_u64_as_signed", "integer_is and u64", "planes.h", " && kind != PKMI_U64", "", "a number is exact"),
    ("long_number_that_loses_a_bit", "number_goes", "planes.h", "0xFFFFFFFFU : ~0ULL", "0x7FFFFFFFU : ~0ULL", "a number is added whole"),
    ("square_with_its_top_misplaced", "square_goes", "planes.h", "position + 64", "position + 32", "a square is added whole"),
    ("planes_that_misplace_a_carry", "carries_keep", "planes.h", "amount) << 32", "amount) << 31", "no carry is lost"),
    ("window_with_one_carry_digit", "fitted and i64", "planes.h", "CARRY_DIGITS = 2", "CARRY_DIGITS = 1", "a value is under"),
    ("balancing_that_forgets_to_borrow", "balancing", "sums_ops.h", "*carry += digit < 0;", "", "balancing keeps the sum"),
    ("merge_with_no_room_for_a_carry", "cannot_wrap", "sums_ops.h", "carry = 1ULL << 32", "carry = 1", "a merge does not wrap"),
    ("head_that_takes_a_word_too_many", "head_takes", "leading.h", "head >> 94", "head >> 96", "the head is exact"),
    ("normalizing_with_no_sticky_bit", "normalizing", "leading.h", " | (tail << zeros != 0)", "", "126 bits lead"),
    ("bf16_rounded_as_f16", "float_type and bf16", "totals.h", "{7, 8, 0}", "{10, 5, 0}", "rounding is right"),
    ("integer_that_is_truncated", "integer_type", "leading.h", "rest > half || ", "", "rounding is right"),
]]
