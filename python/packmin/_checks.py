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
