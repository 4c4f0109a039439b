"""Nulls and categories in dense data, for which libpackmin has no mask: each null becomes a value that it skips."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._arrays import download, upload
from ._columns import to_host
from ._fills import fill_of
from ._lookup import labelled
from ._native import Buffer, Call
from ._types import BFLOAT16, Array, DType, as_float64, bits_of, type_name

_LEAST = np.int64(-(2**63))  # NaT's bits


@dataclass(frozen=True)
class StandIn:
    """What the library is given in place of a matrix and its options, and the way back from its results."""

    call: Call
    given: Buffer
    given_fill: Any
    matrix: Buffer
    nan: str
    fill: Any
    carry: Any
    gap: np.int64 | None = None  # if the elements were made times
    op: str = "min"

    def give(self, values: Buffer, columns: Buffer | None) -> tuple[Array, Array | None]:
        call, dtype = self.call, self.given.dtype
        if self.gap is not None:
            assert columns
            keys = download(call, values).view(np.int64)
            numbers = _from_keys(keys - (keys <= self.gap), dtype, self.op)
            blank = np.frombuffer(fill_of(self.given_fill if self.given.labels is None else None, dtype), dtype)[0]
            values = upload(call, np.where(download(call, columns) < 0, blank, numbers))
        if self.given.labels is None or columns is None:
            return call.give(values), call.give(columns)
        return labelled(call, self.given.labels, values, columns, self.given_fill), call.give(columns)


def stand_in(call: Call, matrix: Buffer, op: str, nan: str, fill: Any, carry: Any = None) -> StandIn:
    if matrix.labels is not None and carry is not None:
        raise TypeError("matrix is ordered by its categories, which a carry cannot be: scan its codes")
    own_fill = fill if matrix.labels is None else None
    if matrix.missing is None:
        return StandIn(call, matrix, fill, matrix, nan, own_fill, carry)
    array, missing, dtype = download(call, matrix), to_host(matrix.missing), matrix.dtype
    # NaN can stand for a null only where it is skipped.
    has_stand_in = dtype.kind not in "biu" and nan != "propagate"
    if not has_stand_in and op in ("min", "max"):
        times, carry, gap = _as_times(call, array, missing, carry, op)
        policy = "skip" if nan == "propagate" else nan
        return StandIn(call, matrix, fill, upload(call, times), policy, None, carry, gap, op)
    skipped = fill_of(None if has_stand_in else int(op == "prod"), dtype)
    bits = np.where(missing, np.frombuffer(skipped, bits_of(dtype))[0], array.view(bits_of(dtype)))
    return StandIn(call, matrix, fill, upload(call, bits.view(dtype)), nan, fill, carry)


def _keys(array: NDArray[Any], op: str) -> NDArray[Any]:
    """int64 in the same order, in which NaN and NaT are the best under `op`."""
    if array.dtype.kind in "fV":
        with np.errstate(invalid="ignore"):
            numbers = as_float64(array) + 0.0  # -0.0 equals +0.0
        return np.where(np.isnan(numbers), _LEAST if op == "min" else ~_LEAST, _folded(numbers.view(np.int64)))
    wide = array.astype(np.int64)
    if array.dtype.kind in "mM":
        return np.asarray(np.subtract(wide, op == "max"))  # NaT wraps around
    return wide ^ _LEAST if array.dtype == np.uint64 else wide


def _from_keys(keys: NDArray[Any], dtype: DType, op: str) -> NDArray[Any]:
    if dtype.kind in "mM":
        return np.asarray(np.add(keys, op == "max")).view(dtype)
    if dtype.kind not in "fV":
        return (keys ^ _LEAST if dtype == np.uint64 else keys).astype(dtype)
    numbers = _folded(keys).view(np.float64)
    numbers = np.where(np.isnan(numbers), np.nan, numbers)
    if dtype == BFLOAT16:
        return np.asarray(numbers.astype(np.float32).view(np.uint32) >> 16, np.uint16).view(dtype)
    return numbers.astype(dtype)


def _folded(bits: NDArray[Any]) -> NDArray[Any]:
    """Between a float's bits and an integer in the same order."""
    return np.where(bits < 0, bits ^ ~_LEAST, bits)


def _as_times(
    call: Call, array: NDArray[Any], missing: NDArray[Any], carry: Any, op: str
) -> tuple[NDArray[Any], Any, np.int64]:
    """Keys have no NaN, but times have NaT. Its bits are the least integer's, so all keys that lie below the first
    unused one, the gap, move up by one."""
    keys = _keys(array, op)
    carried = None
    if isinstance(carry, tuple | list) and len(carry) == 2:
        values = call.take("the carry's values", carry[0])
        if values.dtype != array.dtype:
            raise TypeError(
                f"the carry's values have dtype {type_name(values.dtype)}, but must be {type_name(array.dtype)}"
            )
        if values.missing is not None:
            raise ValueError("the carry's values must have none missing")
        carried = _keys(download(call, values), op)

    every = keys if carried is None else np.append(keys, carried)
    low = np.unique(every[every < _LEAST + every.size])
    gap = _LEAST + np.count_nonzero(low == _LEAST + np.arange(len(low)))
    if carried is not None:
        carry = upload(call, np.asarray(carried + (carried < gap)).view("m8[s]")), carry[1]
    return np.where(missing, _LEAST, keys + (keys < gap)).view("m8[s]"), carry, gap
