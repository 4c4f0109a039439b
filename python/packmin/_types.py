"""Element types: NumPy's dtypes, and bfloat16, which NumPy lacks."""

import datetime
import functools
from typing import Any

import numpy as np

Array = Any
DType = np.dtype[Any]

BFLOAT16: DType = np.dtype([("bfloat16", np.uint16)])


def dtype_of(dtype: Any) -> DType:
    """The native dtype that a NumPy, PyTorch or JAX dtype, or its name, stands for."""
    if type(dtype).__module__ == "torch":
        dtype = str(dtype).removeprefix("torch.")
    if (isinstance(dtype, str) and dtype == "bfloat16") or np.dtype(dtype).type.__name__ == "bfloat16":
        return BFLOAT16
    given: DType = np.dtype(dtype)
    return given if given.isnative else given.newbyteorder("=")


@functools.cache  # NumPy is slow to name a dtype
def type_name(dtype: DType | None) -> str:
    return "bfloat16" if dtype is not None and dtype == BFLOAT16 else str(dtype)


def element_type(key: Any) -> tuple[DType, str, int, bool]:
    """A dtype's native form, kind and size, and whether its bytes are swapped. Of records, only bfloat16 has a size."""
    dtype = dtype_of(key)
    size = dtype.itemsize if dtype.kind != "V" or dtype == BFLOAT16 else 0
    return dtype, dtype.kind, size, dtype.kind != "V" and isinstance(key, np.dtype | str) and not np.dtype(key).isnative


def is_number(dtype: DType) -> bool:
    """Whether libpackmin has the type. Bools and times count."""
    return (dtype.kind in "biufmM" and dtype.itemsize <= 8) or dtype_of(dtype) == BFLOAT16


def bits_of(dtype: DType) -> DType:
    """The unsigned type of the same size."""
    return np.dtype(f"u{dtype.itemsize}")


def as_float64(array: Any) -> Any:
    """A NumPy or CuPy array's numbers, or its times as counts of their unit, with NaN for NaT."""
    if array.dtype == BFLOAT16:
        array = (array.view(np.uint16).astype(np.uint32) << 16).view(np.float32)
    if array.dtype.kind in "mM":
        return np.where(np.isnat(array), np.nan, array.view(np.int64))
    wide = array.astype(np.float64, copy=False)
    if array.dtype == np.float32 and not isinstance(array, np.ndarray):  # CuPy's conversion flushes denormals
        bits = array.view(np.int32)
        wide = np.where(bits & 0x7F800000, wide, np.copysign((bits & 0x7FFFFF) * 2.0**-149, bits.astype(np.float64)))
    if array.dtype in (np.float16, np.float32):  # each device has its own way to widen a NaN
        wide = np.where(np.isnan(wide), np.nan, wide)
    return wide


def since_midnight(time: datetime.time) -> datetime.timedelta:
    """A time of day, as Arrow's columns of them are read."""
    return datetime.datetime.combine(datetime.date.min, time) - datetime.datetime.min


def as_time(end: Any) -> Any:
    """NumPy's scalar for a time or a duration, in UTC if it has a zone; None for anything else."""
    if hasattr(end, "asm8"):  # pandas' scalars, which may hold nanoseconds
        return end.asm8
    if isinstance(end, datetime.datetime):
        return np.datetime64(end.replace(tzinfo=None)) - np.timedelta64(end.utcoffset() or datetime.timedelta())
    if isinstance(end, datetime.date):
        return np.datetime64(end)
    if isinstance(end, datetime.time) and end.tzinfo is None:
        end = since_midnight(end)
    if isinstance(end, datetime.timedelta):
        return np.int64(end // datetime.timedelta(microseconds=1)).astype("m8[us]")  # raises where NumPy would wrap
    return np.asarray(end)[()] if getattr(getattr(end, "dtype", None), "kind", None) in ("m", "M") else None
