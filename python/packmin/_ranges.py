"""The ranges and axes of a canvas."""

import math
import warnings
from typing import Any

from . import _abi
from ._checks import whole_number
from ._devices import Array, device_of

Range = tuple[float, float]


def data_range(column: Array) -> Range:
    """A column's range as Datashader finds it: NaN is ignored, one value v gives (v - 1, v + 1), and no value or an
    infinite one gives (-1, 1)."""
    device = device_of(column)
    with device.current(), warnings.catch_warnings():
        warnings.simplefilter("ignore", RuntimeWarning)  # NumPy's, for a column of only NaN
        array = device.take_column("column", column)
        if array.size == 0:
            return -1.0, 1.0
        ends = device.arrays.nanmin(array), device.arrays.nanmax(array)
        if array.dtype.kind in "mM":
            ends = tuple(math.nan if end != end else end.view("i8") for end in ends)
        lo, hi = map(float, ends)
    if not (math.isfinite(lo) and math.isfinite(hi)):
        return -1.0, 1.0
    return (lo - 1, hi + 1) if lo == hi else (lo, hi)


def axis(name: str, ends: Any, pixels: int, scale: str) -> _abi.Axis:
    try:
        lo, hi = map(float, ends)
    except (TypeError, ValueError):
        raise TypeError(f"{name}_range is {ends!r}, but must be two numbers") from None
    pixels = whole_number(f"the number of pixels along {name}", pixels, 2**32 - 1)
    return _abi.Axis(lo, hi, pixels, _abi.choose(f"{name}_axis", scale, _abi.SCALES))
