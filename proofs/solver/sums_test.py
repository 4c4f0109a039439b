"""Proves the steps of an exact sum, for every input, against the solver's own theory of floats."""

import pytest
import z3  # type: ignore[import-untyped]
from claim import Claim
from floats import EXACT, scaled
from ir import Term

# Each format's sort, and the unit of its lowest digit as the contract gives it.
FORMATS = pytest.mark.parametrize(
    ("is_f64", "sort", "unit"), [(0, z3.Float32(), -179), (1, z3.Float64(), -1075)], ids=["f32", "f64"]
)


def wide(term: Term) -> Term:
    return z3.SignExt(128 - term.size(), term)


@FORMATS
def test_splitting_loses_nothing_and_leaves_room_for_carries(is_f64: int, sort: Term, unit: int) -> None:
    claim = Claim()
    bits = z3.BitVec("bits", sort.ebits() + sort.sbits())
    value = z3.fpBVToFP(bits, sort)
    claim.assume(z3.Not(z3.fpIsNaN(value)), z3.Not(z3.fpIsInf(value)))
    raw = z3.ZeroExt(64 - bits.size(), bits)
    digit, low, high = (claim.call(f"split_{part}", is_f64, raw) for part in ("digit", "low", "high"))
    number = z3.Extract(99, 0, wide(low) + (wide(high) << 32))
    claim.prove("an amount is below 2^56", z3.And([z3.And(each > -(2**56), each < 2**56) for each in (low, high)]))
    top = z3.If(high == 0, digit, digit + 1)
    claim.prove("the top two digits take only carries", z3.ULT(top, claim.call("digits_in_cell", is_f64) - 2))
    claim.prove("splitting is exact", z3.fpEQ(scaled(number, 32 * digit + unit), z3.fpFPToFP(z3.RNE(), value, EXACT)))


def test_an_addition_and_its_overflow_keep_the_sum() -> None:
    claim = Claim()
    before, amount = z3.BitVecs("before amount", 64)
    lost = claim.call("overflow", before, amount)
    claim.prove("no carry is lost", wide(before + amount) + (wide(lost) << 64) == wide(before) + wide(amount))
    claim.prove("a carry is at most 1", z3.And(lost >= -1, lost <= 1))


def test_carrying_a_digit_keeps_the_sum_and_never_overflows() -> None:
    claim = Claim()
    word, carry = z3.BitVecs("word carry", 64)
    negates = z3.BitVec("negates", 32)
    claim.assume(carry >= -(2**31) - 2, carry <= 2**31 + 2)
    kept, carried = (claim.call(f"digit_{part}", word, negates, carry) for part in ("kept", "carried"))
    expected = wide(carry) + z3.If(negates == 0, wide(word), -wide(word))
    claim.prove("carrying keeps the sum", z3.ZeroExt(96, kept) + (wide(carried) << 32) == expected)
    claim.prove("the carry stays small", z3.And(carried >= -(2**31) - 2, carried <= 2**31 + 2))


@FORMATS
def test_rounding_is_to_nearest_even(is_f64: int, sort: Term, unit: int) -> None:
    claim = Claim()
    significand, below, exponent = z3.BitVec("significand", 64), z3.BitVec("below", 8), z3.BitVec("exponent", 32)
    claim.assume(significand < 0, exponent >= unit - 100, exponent <= 2000)
    exact = scaled(z3.ZeroExt(1, z3.Concat(significand, below)), exponent - 71)
    expected = z3.fpToIEEEBV(z3.fpFPToFP(z3.RNE(), exact, sort))
    found = claim.call("rounded", is_f64, z3.If(below == 0, significand, significand | 1), exponent)
    claim.prove("rounding is right", found == z3.ZeroExt(64 - expected.size(), expected))
