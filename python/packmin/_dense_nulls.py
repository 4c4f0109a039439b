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
from ._types import Array, bits_of, type_name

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
    gap: np.int64 | None = None  # if integers were made times

    def give(self, values: Buffer, columns: Buffer | None) -> tuple[Array, Array | None]:
        call, dtype = self.call, self.given.dtype
        if self.gap is not None:
            assert columns
            keys = download(call, values).view(np.int64)
            numbers = _flipped(keys - (keys <= self.gap), dtype).astype(dtype)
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
    if dtype.kind in "biu" and op in ("min", "max"):
        times, carry, gap = _as_times(call, array, missing, carry)
        return StandIn(call, matrix, fill, upload(call, times), "skip" if nan == "propagate" else nan, None, carry, gap)
    if dtype.kind not in "biu" and nan == "propagate":
        raise ValueError('matrix has missing elements, which nan="propagate" could not tell from NaN')
    skipped = fill_of(int(op == "prod") if dtype.kind in "biu" else None, dtype)
    bits = np.where(missing, np.frombuffer(skipped, bits_of(dtype))[0], array.view(bits_of(dtype)))
    return StandIn(call, matrix, fill, upload(call, bits.view(dtype)), nan, fill, carry)


def _flipped(numbers: NDArray[Any], dtype: Any) -> NDArray[Any]:
    """To or from int64 in the same order."""
    wide = numbers.astype(np.int64)
    return wide ^ _LEAST if dtype == np.uint64 else wide


def _as_times(call: Call, array: NDArray[Any], missing: NDArray[Any], carry: Any) -> tuple[NDArray[Any], Any, np.int64]:
    """Integers have no NaN, but times have NaT. Its bits are the least integer's, so all that lie below the first
    unused integer, the gap, move up by one."""
    keys = _flipped(array, array.dtype)
    carried = None
    if isinstance(carry, tuple | list) and len(carry) == 2:
        values = call.take("the carry's values", carry[0])
        if values.dtype != array.dtype:
            raise TypeError(f"the carry's values have dtype {type_name(values.dtype)}, but must be {array.dtype}")
        if values.missing is not None:
            raise ValueError("the carry's values must have none missing")
        carried = _flipped(download(call, values), array.dtype)

    every = keys if carried is None else np.append(keys, carried)
    low = np.unique(every[every < _LEAST + every.size])
    gap = _LEAST + np.count_nonzero(low == _LEAST + np.arange(len(low)))
    if carried is not None:
        carry = upload(call, np.asarray(carried + (carried < gap)).view("m8[s]")), carry[1]
    return np.where(missing, _LEAST, keys + (keys < gap)).view("m8[s]"), carry, gap
