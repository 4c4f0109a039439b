"""Proves the library's steps of an exact sum, for every input: from a value to planes, and from those to a result."""

import pytest
import z3  # type: ignore[import-untyped]
from claim import Claim
from floats import EXACT, scaled
from ir import Term

# Each pkmi_kind's number and width; and for floats, the sort and the unit of the lowest digit.
INTEGER_KINDS = {"u32": (0, 32), "i32": (1, 32), "u64": (3, 64), "i64": (4, 64), "time": (6, 64)}
FLOAT_KINDS = {"f32": (2, 32, z3.Float32(), -179), "f64": (5, 64, z3.Float64(), -1075)}

# Each pkm_type's number, and its sort or its range.
FLOAT_TYPES = {
    "f16": (1, z3.Float16()),
    "bf16": (2, z3.FPSort(8, 8)),
    "f32": (3, z3.Float32()),
    "f64": (4, z3.Float64()),
}
RANGES = {5 + i: (-(2 ** (bits - 1)), 2 ** (bits - 1) - 1) for i, bits in enumerate([8, 16, 32, 64])}
RANGES |= {9 + i: (0, 2**bits - 1) for i, bits in enumerate([8, 16, 32, 64])} | {13: (1 - 2**63, 2**63 - 1)}


def signed(term: Term, width: int = 160) -> Term:
    return z3.SignExt(width - term.size(), term)


def unsigned(term: Term, width: int = 160) -> Term:
    return z3.ZeroExt(width - term.size(), term)


def total(words: list[Term]) -> Term:
    return z3.Sum([signed(word) << 32 * k for k, word in enumerate(words)])


def at_top(bits: Term) -> Term:
    return unsigned(bits, 64) << 64 - bits.size()


@pytest.mark.parametrize("name", FLOAT_KINDS)
def test_a_float_is_its_number_or_is_special(name: str) -> None:
    claim = Claim()
    kind, width, sort, unit = FLOAT_KINDS[name]
    bits = z3.BitVec("bits", width)
    value = z3.fpBVToFP(bits, sort)
    special, magnitude, position, is_negative = (
        claim.call(each, kind, at_top(bits)) for each in ("special_of", "magnitude_of", "position_of", "is_negative")
    )
    field = z3.If(z3.fpIsInf(value), z3.If(z3.fpIsNegative(value), z3.BitVecVal(2**21, 64), 1), 0)
    claim.prove("specials are told apart", special == z3.If(z3.fpIsNaN(value), 2**42, field))
    claim.assume(special == 0)
    size = z3.fpAbs(z3.fpFPToFP(z3.RNE(), value, EXACT))
    is_exact = z3.fpEQ(scaled(magnitude, position + unit), size)
    claim.prove("a number is exact", z3.And(is_exact, magnitude >= 0, (is_negative != 0) == z3.fpIsNegative(value)))


@pytest.mark.parametrize("name", INTEGER_KINDS)
def test_an_integer_is_its_number(name: str) -> None:
    claim = Claim()
    kind, width = INTEGER_KINDS[name]
    bits = z3.BitVec("bits", width)
    size, position, is_negative = (
        claim.call(each, kind, at_top(bits)) for each in ("magnitude_of", "position_of", "is_negative")
    )
    value = unsigned(bits) if name[0] == "u" else signed(bits)
    claim.prove("a number is exact", z3.And(position == 0, z3.If(is_negative == 0, value, -value) == unsigned(size)))


def test_a_number_goes_whole_into_two_amounts() -> None:
    claim = Claim()
    magnitude, position, is_negative = z3.BitVec("magnitude", 64), *z3.BitVecs("position is_negative", 32)
    *words, fits = (claim.call("after_number", which, magnitude, position, is_negative) for which in range(3))
    size = unsigned(magnitude) << unsigned(position & 31)
    claim.prove("a number is added whole", z3.And(fits == 1, total(words) == z3.If(is_negative == 0, size, -size)))


def test_a_square_goes_whole_into_four_amounts() -> None:
    claim = Claim()
    magnitude, position, is_negative = z3.BitVec("magnitude", 64), *z3.BitVecs("position is_negative", 32)
    *words, fits = (claim.call("after_square", which, magnitude, position, is_negative) for which in range(5))
    square = unsigned(magnitude, 128) * unsigned(magnitude, 128)
    low, high = (unsigned(z3.Extract(k + 63, k, square)) << unsigned(2 * position & 31) for k in (0, 64))
    is_whole = z3.And(fits == 1, total(words[:2]) == low, total(words[2:]) == high)
    # Any bits stand for the product, which spares the solver a multiplier. Clang knows that no square has bit 1 set.
    any_square = square, z3.BitVec("square", 128) & ~2
    claim.undefined = [z3.substitute(each, any_square) for each in claim.undefined]
    claim.prove("a square is added whole", z3.substitute(is_whole, any_square))


def test_carries_keep_the_sum_and_only_a_full_top_word_refuses_one() -> None:
    claim = Claim()
    *before, amount = z3.BitVecs("low middle top amount", 64)
    *after, fits = (claim.call("after_amount", which, *before, amount) for which in range(4))
    changes = z3.Sum(
        [signed(new) - signed(old) << 32 * k for k, (old, new) in enumerate(zip(before, after, strict=True))]
    )
    claim.prove("no carry is lost", z3.Or(fits == 0, changes == signed(amount)))
    claim.prove(
        "only a full top word overflows", z3.Or(fits == 1, before[2] >= 2**63 - 2**32, before[2] < 2**32 - 2**63)
    )


@pytest.mark.parametrize("name", [*INTEGER_KINDS, *FLOAT_KINDS])
def test_a_fitted_window_has_room_for_the_carries_of_2_to_the_63_rows(name: str) -> None:
    claim = Claim()
    kind, width = (INTEGER_KINDS | FLOAT_KINDS)[name][:2]
    value, other = map(at_top, z3.BitVecs("value other", width))
    magnitude, position = claim.call("magnitude_of", kind, value), claim.call("position_of", kind, value)
    claim.assume(claim.call("special_of", kind, value) == 0, magnitude != 0)
    for pair in (value, other), (other, value):
        first, count = claim.call("first_digit", kind, *pair), claim.call("digit_count", kind, *pair)
        claim.prove("the window starts low enough", z3.ULE(32 * first, position))
        claim.prove("the whole window holds it", claim.call("whole_window_holds", kind, *pair) == 1)
        # So 2^63 values put under 2^54 into the top word; and their squares less, in a window twice as high.
        room = 32 * (first + count - 1) - 9 - position
        claim.prove(
            "a value is under 2^-9 of the top digit", z3.And(room > 0, z3.LShR(magnitude, unsigned(room, 64)) == 0)
        )


def test_balancing_a_digit_keeps_the_sum() -> None:
    claim = Claim()
    word, carry = z3.BitVecs("word carry", 64)
    claim.assume(carry >= -(2**31) - 2, carry <= 2**31 + 2)
    digit, carried = claim.call("balanced_digit", word, carry), claim.call("balanced_carry", word, carry)
    claim.prove("balancing keeps the sum", total([digit, carried]) == signed(word) + signed(carry))
    claim.prove("the digit is balanced", z3.And(digit >= -(2**31), digit < 2**31))
    claim.prove("the carry stays small", z3.And(carried >= -(2**31) - 2, carried <= 2**31 + 2))


def test_a_top_word_that_has_room_cannot_wrap() -> None:
    claim = Claim()
    word, amount, carry = z3.BitVecs("word amount carry", 64)
    claim.assume(claim.call("top_has_room", word, amount) != 0, carry >= -(2**32), carry <= 2**32)
    exact = signed(word, 66) + signed(amount, 66) + signed(carry, 66)
    claim.prove("a merge does not wrap", z3.And(exact >= -(2**63), exact < 2**63))


def test_a_head_takes_words_exactly_until_it_has_bits_enough() -> None:
    claim = Claim()
    head, word = z3.BitVec("head", 128), z3.BitVec("word", 64)
    has_room = claim.call("head_has_room", head) != 0
    claim.prove("a full head has 95 bits", z3.Or(has_room, head >= 2**94, head <= -(2**94)))
    claim.assume(has_room)
    extended = claim.call("extended_head", head, word)
    claim.prove("the head is exact", signed(extended, 162) == (signed(head, 162) << 32) + signed(word, 162))


def test_normalizing_keeps_the_leading_bits_and_whether_any_follow() -> None:
    claim = Claim()
    head, next_digit, is_cut = z3.BitVec("head", 128), *z3.BitVecs("next is_cut", 32)
    claim.assume(head != 0, z3.Or(z3.UGE(head, 2**93), z3.And(next_digit == 0, is_cut == 0)))
    bits, exponent = claim.call("normal_bits", head, next_digit, is_cut), claim.call("normal_exponent", head)
    claim.prove("the exponent is the top bit's", z3.LShR(head, unsigned(exponent, 128)) == 1)
    moved = z3.Concat(head, next_digit) << unsigned(127 - exponent)
    kept, rest = z3.Extract(159, 34, moved), z3.Extract(33, 0, moved)
    is_sticky = (z3.Extract(1, 0, bits) != 0) == z3.Or(rest != 0, is_cut != 0)
    claim.prove("126 bits lead, and the rest stick", z3.And(z3.Extract(127, 2, bits) == kept, is_sticky))


@pytest.mark.parametrize("name", FLOAT_TYPES)
def test_rounding_to_a_float_type_is_to_nearest_even(name: str) -> None:
    claim = Claim()
    number, sort = FLOAT_TYPES[name]
    bits, exponent, is_negative = z3.BitVec("bits", 128), *z3.BitVecs("exponent is_negative", 32)
    claim.assume(bits < 0, exponent >= -2400, exponent <= 2400)
    size = z3.fpFP(z3.BitVecVal(0, 1), z3.Extract(14, 0, exponent + 16383), z3.Extract(126, 0, bits))
    nearest = unsigned(z3.fpToIEEEBV(z3.fpFPToFP(z3.RNE(), size, sort)), 128)
    sign = z3.If(z3.And(is_negative != 0, nearest != 0), z3.BitVecVal(2 ** (sort.ebits() + sort.sbits() - 1), 128), 0)
    claim.prove("rounding is right", claim.call("rounded_to", number, bits, exponent, is_negative) == nearest | sign)


def test_rounding_to_an_integer_type_is_to_nearest_even_or_overflows() -> None:
    claim = Claim()
    bits, number, exponent, is_negative = z3.BitVec("bits", 128), *z3.BitVecs("type exponent is_negative", 32)
    claim.assume(bits < 0, exponent >= -2400, exponent <= 2400, number >= min(RANGES), number <= max(RANGES))
    # In fixed point, with 129 bits of fraction. Anything less rounds to 0, and anything more overflows.
    fixed = unsigned(bits, 200) << unsigned(exponent + 2, 200)
    size = z3.Extract(199, 129, fixed + (2**128 - 1) + (z3.LShR(fixed, 129) & 1))
    nearest = z3.If(exponent < -2, 0, z3.If(is_negative == 0, size, -size))
    is_in_range = z3.Or(
        [z3.And(number == each, nearest >= low, nearest <= high) for each, (low, high) in RANGES.items()]
    )
    expected = z3.If(z3.And(exponent <= 64, is_in_range), unsigned(z3.Extract(63, 0, nearest), 128), 2**64)
    claim.prove("rounding is right", claim.call("rounded_to", number, bits, exponent, is_negative) == expected)
