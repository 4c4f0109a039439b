"""Exact numbers in the solver's theory of floats, for the claims about sums."""

import z3  # type: ignore[import-untyped]
from ir import Term

EXACT = z3.FPSort(15, 113)  # holds every number in those claims without rounding


def scaled(integer: Term, exponent: Term) -> Term:
    """integer * 2^exponent, for a signed integer and a small 32-bit exponent, by adding to the exponent's field."""
    bits = z3.fpToIEEEBV(z3.fpSignedToFP(z3.RNE(), integer, EXACT))
    moved = z3.fpBVToFP(bits + (z3.SignExt(96, exponent) << 112), EXACT)
    return z3.If(integer == 0, z3.FPVal(0, EXACT), moved)
