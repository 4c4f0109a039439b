"""Where arrays live: NumPy's on the CPU, and CuPy's on a GPU, where work goes on CuPy's current stream."""

import contextlib
import re
import sys
from dataclasses import dataclass
from typing import Any

import numpy as np

from . import _abi
from ._checks import type_code

Array = Any


@dataclass(frozen=True)
class Device:
    gpu: int | None = None

    def __str__(self) -> str:
        return "cpu" if self.gpu is None else f"cuda:{self.gpu}"

    @property
    def arrays(self) -> Any:
        """The module that makes its arrays."""
        if self.gpu is None:
            return np
        import cupy

        return cupy

    def current(self) -> contextlib.AbstractContextManager[Any]:
        return contextlib.nullcontext() if self.gpu is None else self.arrays.cuda.Device(self.gpu)

    def context(self) -> _abi.Context:
        if self.gpu is None:
            return _abi.Context()
        return _abi.Context(device=1, stream=self.arrays.cuda.get_current_stream().ptr)

    def take(self, name: str, data: Any) -> Array:
        """`data` as the library reads it: contiguous, aligned and in native byte order, copied only if it is not."""
        if device_of(data) != self:
            raise ValueError(f"{name} is on {device_of(data)}, but the other arrays are on {self}")
        if isinstance(data, np.ma.MaskedArray):
            raise TypeError(f"{name} is a masked array: pass its data, and its mask as `valid`")
        array = self.arrays.asarray(data)
        type_code(name, array.dtype)
        if self.gpu is None:
            return np.require(array, array.dtype.newbyteorder("="), "CA")
        return self.arrays.asarray(array, order="C")

    def take_column(self, name: str, data: Any, rows: int | None = None, kinds: str = "") -> Array:
        """A one-dimensional array. `kinds`, if given, are the integer or bool dtype kinds that it may have."""
        array = self.take(name, data)
        if array.ndim != 1 or rows not in (None, len(array)):
            raise ValueError(
                f"{name} has shape {array.shape}, but must have shape ({'rows' if rows is None else rows},)"
            )
        if kinds and array.dtype.kind not in kinds:
            if array.size == 0:  # an empty list is float64
                return self.arrays.empty(0, np.uint8)
            raise TypeError(f"{name} has dtype {array.dtype}, but must be {'bool' if kinds == 'b' else 'an integer'}")
        return array


def device_of(data: Any) -> Device:
    cupy = sys.modules.get("cupy")
    return Device(data.device.id) if cupy and isinstance(data, cupy.ndarray) else Device()


def device_named(name: str) -> Device:
    match = re.fullmatch(r"cpu|cuda(?::(\d+))?", str(name))
    if not match:
        raise ValueError(f"device is {name!r}, but must be 'cpu', 'cuda' or 'cuda:N'")
    if match[0] == "cpu":
        return Device()
    _abi.call("pkm_finish", _abi.Context(device=1))  # says why, if no GPU can be used
    return Device(int(match[1]) if match[1] else Device(0).arrays.cuda.runtime.getDevice())


def address(array: Array | None) -> int | None:
    if array is None:
        return None
    return int(array.ctypes.data if isinstance(array, np.ndarray) else array.data.ptr)


def as_column(array: Array | None) -> _abi.Column:
    return _abi.Column() if array is None else _abi.Column(address(array), type_code("a column", array.dtype))
