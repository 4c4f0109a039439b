"""Host memory: turns lists, masked arrays and pandas' columns into NumPy arrays without changing a value."""

import re
import sys
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._types import dtype_of, type_code


def host_array(name: str, data: Any) -> tuple[NDArray[Any], NDArray[np.bool_] | None]:
    """The elements, contiguous, aligned and in native byte order, and which are missing, if any is."""
    pandas = sys.modules.get("pandas")
    missing = None
    if isinstance(data, np.ma.MaskedArray):
        array, missing = np.asarray(data.data), np.ma.getmaskarray(data)
    elif pandas and isinstance(getattr(data, "dtype", None), pandas.api.extensions.ExtensionDtype):
        array, missing = _from_extension(getattr(data, "array", data))
    elif pandas and isinstance(data, pandas.DataFrame) and len(set(data.dtypes)) > 1:
        raise TypeError(f"{name} has columns of several dtypes, which one array could not hold exactly")
    elif isinstance(data, list | tuple):
        array = _from_list(name, data)
    else:
        array = np.asarray(data)
    dtype = dtype_of(array.dtype)
    type_code(name, dtype)
    array = np.require(array, array.dtype.newbyteorder("="), ["C", "A"]).view(dtype)
    return array, missing if missing is not None and missing.any() else None


def _from_extension(column: Any) -> tuple[NDArray[Any], NDArray[np.bool_]]:
    """pandas would turn integers into floats to make room for NaN, so the missing ones are set aside first."""
    missing = np.asarray(column.isna())
    present = column[~missing] if missing.any() else column
    has_zone = getattr(column.dtype, "tz", None) is not None
    values = np.asarray(present, column.dtype.base if has_zone else getattr(column.dtype, "numpy_dtype", None))
    if present is column:
        return values, missing
    array = np.zeros(len(column), values.dtype)
    array[~missing] = values
    return array, missing


def _from_list(name: str, data: Any) -> NDArray[Any]:
    array = np.asarray(data)
    if array.dtype != np.float64 or not (abs(array) >= 2**53).any():
        return array
    given = np.array(data, object)
    integers = [int(number) for number in given.flat if isinstance(number, int | np.integer)]
    if len(integers) == given.size and min(integers) >= 0:
        return np.array(integers, np.uint64).reshape(given.shape)
    for number in integers:
        if float(number) != number:
            raise ValueError(f"{name} holds {number}, and no dtype holds both it and the other numbers exactly")
    return array


def memory_bytes() -> int:
    """What can be filled. Linux grants more than this, and then kills the process that writes to it."""
    sizes = re.findall(r"^(?:MemAvailable|SwapFree): *(\d+) kB", Path("/proc/meminfo").read_text(), re.MULTILINE)
    return sum(map(int, sizes)) * 1024
