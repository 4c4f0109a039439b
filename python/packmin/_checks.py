"""Checks on Python arguments, which ctypes would otherwise wrap or truncate without a word."""

import operator
from typing import Any

import numpy as np

from . import _abi


def whole_number(name: str, number: Any, most: int, least: int = 0) -> int:
    try:
        value = operator.index(number)
    except TypeError:
        raise TypeError(f"{name} is {number!r}, but must be an integer") from None
    if not least <= value <= most:
        raise ValueError(f"{name} is {value}, but must be from {least} to {most}")
    return value


def shape_of(name: str, shape: Any) -> tuple[int, ...]:
    return tuple(whole_number(name, length, _abi.WIDE_ROWS) for length in ([shape] if np.ndim(shape) == 0 else shape))


def type_code(name: str, dtype: np.dtype[Any]) -> int:
    code = _abi.TYPES.get(f"{dtype.kind}{dtype.itemsize}")
    if code is None:
        raise TypeError(f"{name} has dtype {dtype}, but must be bool, an integer, float16 to float64, or a time")
    return code


def fill_of(fill: Any, dtype: np.dtype[Any]) -> bytes | None:
    """The bytes of `fill`. A float is rounded to a float dtype, but an integer dtype must hold it exactly."""
    if fill is None:
        return None
    try:
        with np.errstate(invalid="raise", over="raise"):
            value = np.array(fill, dtype)
    except (ArithmeticError, TypeError, ValueError) as error:
        raise ValueError(f"fill is {fill!r}, which {dtype} cannot hold") from error
    if value.ndim or (dtype.kind in "biu" and value.item() != fill):
        raise ValueError(f"fill is {fill!r}, which {dtype} cannot hold")
    return value.tobytes()
