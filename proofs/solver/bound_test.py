"""Proves that a compiled cull bound rejects no word that could win, for every base, worst kept word and offer."""

import pytest
import z3  # type: ignore[import-untyped]
from claim import Claim


@pytest.mark.parametrize(("mode", "bits"), [(0, 64), (1, 128)], ids=["narrow", "wide"])
def test_a_bound_rejects_only_words_above_the_worst_kept(mode: int, bits: int) -> None:
    claim = Claim()
    base, worst, word = (z3.ZeroExt(128 - bits, each) for each in z3.BitVecs("base worst word", bits))
    bound = claim.call("bound_of", mode, base, worst)
    unbounded = bound == claim.call("unbounded")
    claim.prove("a bound fits 16 bits", z3.Or(unbounded, z3.ULT(bound, 2**16)))
    claim.assume(z3.Not(unbounded), claim.call("bound_rejects", mode, base, bound, word) != 0)
    claim.prove("the bound never rejects a winner", z3.UGT(word, worst))
