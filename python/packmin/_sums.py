"""Tables of counts and sums outside their process: as the planes of a file, and as the words of an all-reduce.

A table's words have the shape (planes, cells). The planes are those of <packmin/request.h>: the counts; the infinities
and NaNs; one for each digit of the sums; and for var and std, one for each of twice as many digits of the squares.
"""

import json
import math
import zlib
from collections.abc import Callable
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import NDArray

from . import _files, _native
from ._arrays import copy_of, download, upload
from ._description import Description, Plane
from ._native import MOST_SUMMED_ROWS, Buffer, Call
from ._types import Array

_ROWS_FOR_A_TOP_UNIT = 512  # a table's digits reach so far that one row adds less than 1/512 to the top word
_ROWS_FOR_A_TOP_DIGIT = 1 << 38  # so fewer than these leave it within 32 bits
_SPECIAL_BITS = 1 | 1 << 21 | 1 << 42
_MOST_RANKS = 1 << 20
_MOST_DIGITS = 128


def write(file: BinaryIO, call: Call, description: Description, state: _native.Table) -> None:
    """Carried digits without their planes of zeros do not depend on which digits the table has."""
    if state.summed_rows >= _ROWS_FOR_A_TOP_DIGIT and state.digits[1]:
        state.cover(call, state.digits[0], state.digits[1] + 1)
    state.carry(call)
    words = download(call, call.use(state.words))
    planes = dict(zip(description.planes(*state.digits), words, strict=False))
    _files.write_sums(
        file, description, {key: plane for key, plane in planes.items() if key[0] == "counts" or plane.any()}
    )


def read(file: BinaryIO, name: str, call: Call, description: Description, saved: list[Plane]) -> _native.Table:
    """`file` stands at the first plane. The table gets a digit of zeros above the saved ones, if there is one."""
    digits = [digit // 2 if part == "squares" else digit for part, digit in saved if part in ("sums", "squares")]
    state = _native.Table(call, description.arguments(), None, 0, (min(digits), max(digits) + 2) if digits else (0, 0))
    planes, end = description.planes(*state.digits), state.digits[1]
    rows = _ROWS_FOR_A_TOP_UNIT
    for key in saved:
        words = _files.read_words(file, name, (math.prod(description.shape),), np.int64)
        is_top = key in (("sums", end - 1), ("squares", 2 * end - 1))
        rows = max(rows, _rows_behind(name, description.op, key[0], words, is_top))
        call.copy(state.words.address + planes.index(key) * words.nbytes, words.ctypes.data, words.nbytes, True)
    state.summed_rows = rows
    return state


def _rows_behind(name: str, op: str, part: str, words: NDArray[Any], is_top: bool) -> int:
    """How many rows it takes to make a saved plane. One that no rows make could overflow a later sum."""
    least, most = int(words.min(initial=0)), int(words.max(initial=0))
    if part == "counts":
        rows, is_valid = most, least >= 0 and (most <= 1 or op not in ("any", "sum"))
    elif part == "specials":
        rows, is_valid = 0, not np.bitwise_or.reduce(words) & ~_SPECIAL_BITS
    else:
        rows = max(most, -least) * _ROWS_FOR_A_TOP_UNIT if is_top else 0
        is_valid = is_top or -(2**31) <= least <= most < 2**31
    if not is_valid or rows > MOST_SUMMED_ROWS:
        raise ValueError(f"{name} is damaged: its {part} are not valid")
    return rows


def all_reduce(
    call: Call, description: Description, state: _native.Table, add: Callable[[Array], Any]
) -> _native.Table:
    """The sum of every rank's table. A first, short array settles the digits, so that the words match."""
    first, end = state.digits
    checksum = zlib.crc32(json.dumps(description.fields()).encode())
    facts = [1, checksum, *divmod(state.summed_rows, 2**31), *divmod(state.next_row, 2**31)]
    ours = np.array(facts + [first <= digit < end for digit in range(_MOST_DIGITS)], np.int64)
    totals = download(call, _summed(call, copy_of(call, upload(call, ours), "an array"), add)).tolist()
    ranks, checksums, high_rows, low_rows, high_next, low_next = totals[: len(facts)]
    if not 1 <= ranks <= _MOST_RANKS:
        raise ValueError(f"add counted {ranks} ranks, but must sum over 1 to 2^20")
    if checksums != ranks * checksum:
        raise ValueError("the ranks' tables differ in shape, dtype, op or nan")
    rows = high_rows * 2**31 + low_rows
    if rows > MOST_SUMMED_ROWS:
        raise OverflowError("the table would have more than 2^62 rows")

    used = np.flatnonzero(totals[len(facts) :]).tolist()
    if used:
        state.cover(call, used[0], used[-1] + 1)
    state.carry(call)
    words = _summed(call, copy_of(call, call.use(state.words), "a copy of the table"), add)
    summed = _native.Table(call, description.arguments(), words, high_next * 2**31 + low_next, state.digits, rows)
    summed.carry(call)
    return summed


def _summed(call: Call, words: Buffer, add: Callable[[Array], Any]) -> Buffer:
    """`add` may know nothing of streams, so the words are ready before it gets them."""
    if call.gpu >= 0:
        _native.wait_for(call.gpu, call.stream)
    given = add(call.give(words))
    if given is None:
        return call.use(words)
    total = call.take("the result of add", given)
    if (total.shape, total.dtype) != (words.shape, words.dtype):
        raise TypeError(f"add must return None, or an array of int64 with the shape {words.shape}")
    return copy_of(call, total, "a copy of the table")
