"""Proves the compiled packing and decoding for all values and rows, against z3's own integers and IEEE 754 floats."""

from dataclasses import dataclass

import pytest
import z3  # type: ignore[import-untyped]
from claim import Claim
from ir import Term

OPS = {"min": 0, "max": 1, "first": 2, "last": 3, "min_nan": 4, "max_nan": 5}
FLOATS = {"f32": z3.Float32(), "f64": z3.Float64()}
MISSING = {"f32": 0x7FC0 << 16, "f64": 0x7FF8 << 48, "time": 1 << 63}
SMALL_TYPES = ["f32", "i32", "u32"]
TYPES = {"narrow": SMALL_TYPES, "wide": [*SMALL_TYPES, "f64", "i64", "u64", "time"]}
MODES = {"narrow": 0, "wide": 1}


@dataclass(frozen=True)
class Encoding:
    """What the manual says of one width, type and op."""

    width: str
    type: str
    op: str

    def __str__(self) -> str:
        return f"{self.width}-{self.type}-{self.op}"

    @property
    def by_row(self) -> bool:
        return self.op in ("first", "last")

    def value(self, name: str) -> Term:
        return z3.BitVec(name, 32 if self.type in SMALL_TYPES else 64)

    def row(self, name: str) -> Term:
        return z3.BitVec(name, 32 if self.width == "narrow" else 64)

    def fits(self, row: Term) -> Term:
        if self.width == "wide":
            return z3.ULT(row, 2**63 - 1)
        any_payload = self.type in FLOATS and not self.by_row
        return z3.Or(any_payload, z3.ULT(row, 2**32 - 1))

    def number(self, bits: Term) -> Term:
        if self.type in FLOATS:
            return z3.fpBVToFP(bits, FLOATS[self.type])
        return z3.ZeroExt(1, bits) if self.type in ("u32", "u64") else bits

    def is_nan(self, bits: Term) -> Term:
        if self.type in FLOATS:
            return z3.fpIsNaN(self.number(bits))
        return bits == MISSING["time"] if self.type == "time" else z3.BoolVal(False)

    def skips(self, bits: Term) -> Term:
        return z3.And(self.is_nan(bits), not self.op.endswith("nan"))

    def is_better(self, a: Term, b: Term) -> Term:
        x, y = self.number(a), self.number(b)
        return z3.And(z3.Not(self.is_nan(b)), z3.Or(self.is_nan(a), x < y if self.op.startswith("min") else x > y))

    def beats(self, a: Term, a_row: Term, b: Term, b_row: Term) -> Term:
        if self.by_row:
            return z3.ULT(a_row, b_row) if self.op == "first" else z3.UGT(a_row, b_row)
        return z3.Or(self.is_better(a, b), z3.And(z3.Not(self.is_better(b, a)), z3.ULT(a_row, b_row)))

    def decoded(self, bits: Term) -> Term:
        if self.by_row or self.type not in FLOATS:
            return bits
        return z3.If(self.is_nan(bits), MISSING[self.type], z3.If(z3.fpIsZero(self.number(bits)), 0, bits))

    def pack(self, claim: Claim, bits: Term, row: Term) -> Term:
        claim.assume(self.fits(row))
        return claim.call(f"{self.width}_pack_{self.type}", OPS[self.op], bits, row)

    def unpack(self, claim: Claim, word: Term) -> tuple[Term, Term]:
        op = OPS[self.op]
        return claim.call(f"{self.width}_value_{self.type}", op, word), claim.call(f"{self.width}_row", op, word)


def each_encoding(*widths: str) -> pytest.MarkDecorator:
    encodings = [Encoding(width, type_, op) for width in widths for type_ in TYPES[width] for op in OPS]
    return pytest.mark.parametrize("code", encodings, ids=str)


def extend(bits: Term, width: int) -> Term:
    return z3.ZeroExt(width - bits.size(), bits)


@each_encoding("narrow", "wide")
def test_the_better_row_has_the_smaller_word(code: Encoding) -> None:
    claim = Claim()
    a, a_row, b, b_row = code.value("a"), code.row("a_row"), code.value("b"), code.row("b_row")
    claim.assume(z3.Not(code.skips(a)), z3.Not(code.skips(b)))
    if code.by_row:
        claim.assume(z3.Implies(a_row == b_row, a == b))
    smaller = z3.ULT(code.pack(claim, a, a_row), code.pack(claim, b, b_row))
    claim.prove("order is preserved", smaller == code.beats(a, a_row, b, b_row))


@each_encoding("narrow", "wide")
def test_decoding_inverts_packing(code: Encoding) -> None:
    claim = Claim()
    a, row = code.value("a"), code.row("row")
    claim.assume(z3.Not(code.skips(a)))
    value_back, row_back = code.unpack(claim, code.pack(claim, a, row))
    claim.prove("decoding inverts packing", z3.And(value_back == code.decoded(a), row_back == extend(row, 64)))


@each_encoding("narrow", "wide")
def test_only_a_skipped_nan_packs_to_empty(code: Encoding) -> None:
    claim = Claim()
    a = code.value("a")
    word = code.pack(claim, a, code.row("row"))
    claim.prove("no real word equals empty", (word == -1) == code.skips(a))


@each_encoding("narrow", "wide")
def test_empty_decodes_to_no_row(code: Encoding) -> None:
    claim = Claim()
    value, row = code.unpack(claim, -1)
    claim.prove("empty decodes to no row", z3.And(value == MISSING.get(code.type, 0), row == -1))


@each_encoding("wide")
def test_no_word_looks_like_a_held_lock_bit(code: Encoding) -> None:
    claim = Claim()
    claim.prove("the lowest bit is set", code.pack(claim, code.value("a"), code.row("row")) & 1 == 1)


@each_encoding("narrow")
def test_widening_keeps_order_and_gives_the_wide_word(code: Encoding) -> None:
    claim = Claim()
    a, a_row = code.value("a"), code.row("a_row")
    words = code.pack(claim, a, a_row), code.pack(claim, code.value("b"), code.row("b_row"))
    widened = [claim.call("widen", OPS[code.op], word) for word in words]
    claim.prove("widening keeps order", z3.ULT(*words) == z3.ULT(*widened))
    direct = Encoding("wide", code.type, code.op).pack(claim, a, extend(a_row, 64))
    claim.prove("widening gives the wide word", widened[0] == direct)


@each_encoding("narrow", "wide")
def test_a_merges_row_offset_changes_only_the_row(code: Encoding) -> None:
    for width in sorted({code.width, "wide"}):
        claim = Claim()
        into = Encoding(width, code.type, code.op)
        a, row, later = code.value("a"), code.row("row"), into.row("later")
        claim.assume(z3.ULE(extend(row, 64), extend(later, 64)))
        word, offset = extend(code.pack(claim, a, row), 128), extend(later, 64) - extend(row, 64)
        moved = claim.call("repack", MODES[width], MODES[code.width], OPS[code.op], word, offset)
        claim.prove("an offset changes only the row", moved == extend(into.pack(claim, a, later), 128))


def test_words_compare_as_unsigned_integers() -> None:
    claim = Claim()
    a, b = z3.BitVecs("a b", 128)
    claim.prove("wide words compare as integers", (claim.call("wide_less", a, b) != 0) == z3.ULT(a, b))
    for width, word in (("narrow", z3.BitVec("word", 64)), ("wide", a)):
        claim.prove("empty is all ones", (claim.call(f"{width}_is_empty", word) != 0) == (word == -1))
