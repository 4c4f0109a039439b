"""Narrow words for Triton's kernels, with the layout of <packmin.h>.

Slots are pointers into an int64 or uint64 array, such as a table's `words`, that starts as all ones. Words are uint64.
A value is float32, int32 or uint32, and a row is from 0 to 2^32 - 2, which is not checked. `op` is "min", "max",
"first" or "last", and `nan` is "skip" or, for the first two, "propagate".
"""

import triton
import triton.language as tl

__all__ = ["EMPTY", "argmax", "argmin", "fetch_offer", "offer", "pack", "row_of", "value_of"]

EMPTY = tl.constexpr(2**64 - 1)
_SKIP, _ALL = tl.constexpr("skip"), tl.constexpr(True)  # Triton 3.6 takes no plain default
_ONES, _SIGN, _INFINITY, _NAN = (tl.constexpr(bits) for bits in (2**32 - 1, 2**31, 0x7F800000, 0x7FC00000))


@triton.jit
def _check_op(op: tl.constexpr) -> None:
    tl.static_assert(
        (op == "min" or op == "max") or (op == "first" or op == "last"), "op is not min, max, first or last"
    )


@triton.jit
def _check_dtype(dtype: tl.constexpr) -> None:
    tl.static_assert(
        (dtype == tl.float32 or dtype == tl.int32) or dtype == tl.uint32, "a value must be float32, int32 or uint32"
    )


@triton.jit
def pack(op: tl.constexpr, value: tl.tensor, row: tl.tensor, nan: tl.constexpr = _SKIP) -> tl.tensor:
    """The word of a value in a row. A skipped NaN gives EMPTY, which every offer ignores."""
    _check_op(op)
    _check_dtype(value.dtype)
    tl.static_assert(
        nan == "skip" or (nan == "propagate" and (op == "min" or op == "max")),
        "nan must be skip, or for min and max propagate",
    )
    bits, number = value.to(tl.uint32, bitcast=True), tl.cast(row, tl.uint32)
    is_nan = (bits & (_SIGN - 1)) > _INFINITY  # on the bits, which no floating-point mode changes
    if op == "first":
        high, low = number, bits
    elif op == "last":
        high, low = (number + 1) ^ _ONES, bits
    else:
        high, low = bits, number
        if value.dtype == tl.float32:
            high = tl.where(bits > _SIGN, bits ^ _ONES, bits | _SIGN)
        elif value.dtype == tl.int32:
            high = bits ^ _SIGN
        if op == "max":
            high = high ^ _ONES
    word = high.to(tl.uint64) << 32 | low.to(tl.uint64)
    if value.dtype == tl.float32:
        word = tl.where(is_nan, EMPTY if nan == "skip" else number.to(tl.uint64), word)
    return word


@triton.jit
def value_of(op: tl.constexpr, word: tl.tensor, dtype: tl.constexpr) -> tl.tensor:
    """The value in a word that was packed with the same op and dtype. EMPTY gives NaN or 0."""
    _check_op(op)
    _check_dtype(dtype)
    whole = word.to(tl.uint64)
    if op == "first" or op == "last":
        bits = whole.to(tl.uint32)
    else:
        key = (whole >> 32).to(tl.uint32)
        bits = key ^ _ONES if op == "max" else key
        if dtype == tl.float32:
            bits = tl.where(key == 0, _NAN, tl.where(bits < _SIGN, bits ^ _ONES, bits ^ _SIGN))
        elif dtype == tl.int32:
            bits = bits ^ _SIGN
    return tl.where(whole == EMPTY, _NAN if dtype == tl.float32 else 0, bits).to(dtype, bitcast=True)


@triton.jit
def row_of(op: tl.constexpr, word: tl.tensor) -> tl.tensor:
    """The row in a word, as int64, or -1 for EMPTY."""
    _check_op(op)
    whole = word.to(tl.uint64)
    if op == "first":
        row = whole >> 32
    elif op == "last":
        row = ((whole >> 32) ^ _ONES) - 1
    else:
        row = whole & _ONES
    return tl.where(whole == EMPTY, -1, row.to(tl.int64))


@triton.jit
def _unsigned(slots: tl.tensor) -> tl.tensor:
    element: tl.constexpr = slots.dtype.element_ty
    tl.static_assert(element == tl.int64 or element == tl.uint64, "slots must point to int64 or uint64")
    return slots.to(tl.pointer_type(tl.uint64))


@triton.jit
def fetch_offer(slots: tl.tensor, word: tl.tensor, mask: tl.tensor = _ALL) -> tl.tensor:
    """Keeps the smaller word in each slot, and returns the previous one. The offer lowered the slot exactly if `word`
    is less than that. Where `mask` is false it returns 0, which no word is less than."""
    previous = tl.atomic_min(_unsigned(slots), word.to(tl.uint64), mask, sem="relaxed")
    return tl.where(mask, previous, 0)


@triton.jit
def offer(slots: tl.tensor, word: tl.tensor, mask: tl.tensor = _ALL) -> None:
    """Keeps the smaller word in each slot. It looks first, since most words lose."""
    seen = tl.load(_unsigned(slots), mask, other=0, volatile=True)
    fetch_offer(slots, word, word.to(tl.uint64) < seen)


@triton.jit
def argmin(slots: tl.tensor, value: tl.tensor, row: tl.tensor, mask: tl.tensor = _ALL) -> None:
    """Packs and offers, for `Table(shape, dtype, "min")`."""
    offer(slots, pack("min", value, row), mask)


@triton.jit
def argmax(slots: tl.tensor, value: tl.tensor, row: tl.tensor, mask: tl.tensor = _ALL) -> None:
    """Packs and offers, for `Table(shape, dtype, "max")`."""
    offer(slots, pack("max", value, row), mask)
