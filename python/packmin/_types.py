"""Element types: NumPy's dtypes, and bfloat16, which NumPy lacks."""

import functools
from typing import Any

import numpy as np

from . import _abi

DType = np.dtype[Any]

BFLOAT16: DType = np.dtype([("bfloat16", np.uint16)])


def dtype_of(dtype: Any) -> DType:
    """The native dtype that a NumPy, PyTorch or JAX dtype, or its name, stands for."""
    if type(dtype).__module__ == "torch":
        dtype = str(dtype).removeprefix("torch.")
    if (isinstance(dtype, str) and dtype == "bfloat16") or np.dtype(dtype).type.__name__ == "bfloat16":
        return BFLOAT16
    native: DType = np.dtype(dtype).newbyteorder("=")
    return native


@functools.cache  # NumPy is slow to name a dtype
def type_name(dtype: DType | None) -> str:
    return "bfloat16" if dtype is not None and dtype == BFLOAT16 else str(dtype)


def type_code(name: str, dtype: DType | None) -> int:
    if dtype is None:
        return 0
    code = _abi.TYPES.get("bfloat16" if dtype == BFLOAT16 else f"{dtype.kind}{dtype.itemsize}")
    if code is None:
        raise TypeError(f"{name} has dtype {dtype}, but must be bool, an integer, a float of 16 to 64 bits, or a time")
    return code


def as_float64(array: Any) -> Any:
    """A NumPy or CuPy array's numbers, or its times as counts of their unit, with NaN for NaT."""
    if array.dtype == BFLOAT16:
        array = (array.view(np.uint16).astype(np.uint32) << 16).view(np.float32)
    if array.dtype.kind in "mM":
        return np.where(np.isnat(array), np.nan, array.view(np.int64))
    return array.astype(np.float64, copy=False)


def fill_of(fill: Any, dtype: DType) -> bytes:
    """The bytes of `fill`: by default NaN, NaT or 0. It is rounded to a float dtype, but an integer dtype must hold it
    exactly."""
    if dtype == BFLOAT16:
        bits = int.from_bytes(fill_of(fill, np.dtype(np.float32)), "little")
        is_nan = bits & 0x7FFFFFFF > 0x7F800000
        return (0x7FC0 if is_nan else (bits + 0x7FFF + (bits >> 16 & 1)) >> 16).to_bytes(2, "little")
    if fill is None:
        fill = {"f": np.nan, "m": "NaT", "M": "NaT"}.get(dtype.kind, 0)
    try:
        with np.errstate(invalid="raise", over="raise"):
            value = np.array(fill, dtype)
    except (ArithmeticError, TypeError, ValueError) as error:
        raise ValueError(f"fill is {fill!r}, which {dtype} cannot hold") from error
    if value.ndim or (dtype.kind in "biu" and value.item() != fill):
        raise ValueError(f"fill is {fill!r}, which {dtype} cannot hold")
    return value.tobytes()
