"""The range of a column."""

import dataclasses
import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._arrays import Array, Buffer, Call, place_of, working_at
from ._batches import Range
from ._table import Table
from ._types import BFLOAT16, as_float64


def data_range(column: Array) -> Range:
    """A column's range as Datashader finds it: NaN is ignored, one value v gives (v - 1, v + 1), and no value or an
    infinite one gives (-1, 1)."""
    return range_around(column_ends(column))


def column_ends(column: Array) -> list[float]:
    with working_at(place_of(column)) as call:
        ends: list[float] = as_float64(extremes(call, call.take_column("column", column))).tolist()
    return ends


def range_around(numbers: list[float]) -> Range:
    lo, hi = min(numbers, default=math.inf), max(numbers, default=math.inf)
    if not (math.isfinite(lo) and math.isfinite(hi)):
        return -1.0, 1.0
    return (lo - 1, hi + 1) if lo == hi else (lo, hi)


def extremes(call: Call, buffer: Buffer) -> NDArray[Any]:
    """The least and the greatest element, or nothing if all are NaN or missing."""
    if call.place.gpu is None and buffer.size and buffer.missing is None and buffer.dtype != BFLOAT16:
        # NumPy's vector loops narrow it to two candidates many times faster than a table can.
        buffer = call.upload(np.array([np.fmin.reduce(buffer.array, None), np.fmax.reduce(buffer.array, None)]))
    missing = None if buffer.missing is None else buffer.missing.reshape(-1)
    column = dataclasses.replace(buffer, shape=(buffer.size,), missing=missing)
    index = call.zeros(column.shape, np.uint8)
    ends = []
    for op in ("min", "max"):
        table = Table(1, buffer.dtype, op, device=call.place)
        table.add(index, column, out_of_range="skip")
        value, row = (call.download(part) for part in table._decode(call) if part)
        ends.append(value[row >= 0])
    return np.concatenate(ends)
