"""The value of an empty result, in the result's type."""

import datetime
import re
from typing import Any

import numpy as np

from ._types import BFLOAT16, DType, as_time, since_midnight, type_name


def fill_of(fill: Any, dtype: DType) -> bytes:
    """The bytes of `fill`: by default NaN, NaT or 0. It is rounded to a float dtype, but any other must hold it
    exactly."""
    fill = fill.as_py() if hasattr(fill, "as_py") else fill  # Arrow's scalars
    if fill is None:
        fill = {"f": np.nan, "V": np.nan, "m": "NaT", "M": "NaT"}.get(dtype.kind, 0)
    try:
        if np.ndim(fill) or np.ma.is_masked(fill):
            raise ValueError("it is not one value")
        given = fill[()] if isinstance(fill, np.ndarray) else fill
        with np.errstate(invalid="raise", over="raise"):
            if dtype == BFLOAT16:
                return _bfloat16(given)
            return (_time(given, dtype) if dtype.kind in "mM" else _number(given, dtype)).tobytes()  # type: ignore[no-any-return]
    except (ArithmeticError, TypeError, ValueError) as error:
        raise ValueError(f"fill is {fill!r}, which {type_name(dtype)} cannot hold") from error


def _number(fill: Any, dtype: DType) -> Any:
    if isinstance(fill, np.complexfloating | np.datetime64 | np.timedelta64):
        raise TypeError("it is not a real number")
    value = np.array(fill, dtype)
    # NumPy would compare an integer with one of its floats only after rounding the integer.
    if dtype.kind != "f" and value.item() != (fill.item() if isinstance(fill, np.generic) else fill):
        raise ValueError("it would change")
    return value


def _bfloat16(fill: Any) -> bytes:
    single = _number(fill, np.dtype(np.float32))
    bits = int(single.view(np.uint32))
    rounded = 0x7FC0 if np.isnan(single) else (bits + 0x7FFF + (bits >> 16 & 1)) >> 16
    if rounded & 0x7FFF == 0x7F80 and np.isfinite(single):
        raise OverflowError("it would become infinite")
    return rounded.to_bytes(2, "little")


def _time(fill: Any, dtype: DType) -> Any:
    given = _in_own_unit(fill, dtype.kind)
    if not isinstance(given, np.datetime64 | np.timedelta64):  # a count of the dtype's unit
        ticks = np.array(given, dtype).view(np.int64) if isinstance(given, str) else _number(given, np.dtype(np.int64))
        return ticks.view(dtype)
    if np.isnat(given):
        return np.array("NaT", dtype)
    value = np.array(given).astype(dtype, casting="same_kind")
    if np.datetime_data(given.dtype)[0] != "generic" and value.astype(given.dtype).tobytes() != given.tobytes():
        raise ValueError("it would be rounded, or wrap")
    return value


def _in_own_unit(fill: Any, kind: str) -> Any:
    """A time as NumPy's, in UTC, in a unit that holds it exactly. Anything else stays as it is."""
    if isinstance(fill, bytes):
        fill = fill.decode()
    if (isinstance(fill, float | np.floating) and np.isnan(fill)) or (isinstance(fill, str) and fill.lower() == "nat"):
        return np.datetime64("NaT", "s")
    if isinstance(fill, datetime.time) and fill.tzinfo is None:
        fill = since_midnight(fill)
    # Whole seconds reach further than microseconds. pandas' durations have a unit of their own.
    if isinstance(fill, datetime.timedelta) and not fill.microseconds and not hasattr(fill, "asm8"):
        return np.timedelta64(fill // datetime.timedelta(seconds=1), "s")
    if isinstance(fill, str) and kind == "M":
        # NumPy chooses the unit by the number of digits, and wraps a date that is too far off for it.
        time = np.datetime64(re.sub(r"(\.\d+?)0+(?!\d)", r"\1", fill))
        if np.datetime_data(time.dtype)[0] in ("ns", "ps", "fs", "as") and str(time)[:16] != str(
            np.datetime64(fill, "m")
        ):
            raise OverflowError("no unit holds it")
        return time
    known = as_time(fill)
    return fill if known is None else known
