"""Reads where an array's elements are, through DLPack or the CUDA Array Interface."""

import ctypes
import math
from ctypes import POINTER, c_char_p, c_int32, c_int64, c_uint8, c_uint16, c_uint64, c_void_p
from dataclasses import dataclass
from typing import Any

import numpy as np

from . import _driver
from ._types import BFLOAT16, DType

_HOST_DEVICES = (1, 3)  # kDLCPU, kDLCUDAHost
_GPU_DEVICES = (2, 13)  # kDLCUDA, kDLCUDAManaged
_TYPE_NAMES = {0: "int", 1: "uint", 2: "float", 4: "bfloat", 5: "complex"}
_BOOL = 6

_capsule_pointer = ctypes.PYFUNCTYPE(c_void_p, ctypes.py_object, c_char_p)(("PyCapsule_GetPointer", ctypes.pythonapi))


class _Tensor(ctypes.Structure):
    _fields_ = (
        ("data", c_void_p),
        ("device", c_int32 * 2),
        ("ndim", c_int32),
        ("code", c_uint8),
        ("bits", c_uint8),
        ("lanes", c_uint16),
        ("shape", POINTER(c_int64)),
        ("strides", POINTER(c_int64)),
        ("byte_offset", c_uint64),
    )


@dataclass(frozen=True)
class Stream:
    handle: int
    owner: Any = None


@dataclass(frozen=True)
class View:
    address: int
    shape: tuple[int, ...]
    strides: tuple[int, ...] | None  # in bytes
    dtype: DType
    owner: Any
    stream: Stream | None = None  # where its library orders the array's work, if that is known
    read_only: bool = False

    @property
    def is_plain(self) -> bool:
        """Contiguous, aligned and in native byte order."""
        if 0 in self.shape:
            return self.dtype.isnative
        steps = enumerate(self.strides or ())
        packed = all(self.shape[i] == 1 or s == math.prod(self.shape[i + 1 :]) * self.dtype.itemsize for i, s in steps)
        return packed and self.dtype.isnative and self.address % self.dtype.itemsize == 0

    def span(self) -> tuple[int, int]:
        """How far the elements reach below and above `address`, in bytes."""
        if self.strides is None or 0 in self.shape:
            return 0, math.prod(self.shape) * self.dtype.itemsize
        reaches = [(length - 1) * stride for length, stride in zip(self.shape, self.strides, strict=True)]
        return -sum(r for r in reaches if r < 0), sum(r for r in reaches if r > 0) + self.dtype.itemsize


def dlpack_gpu(array: Any) -> int | None:
    kind, number = array.__dlpack_device__()
    if kind not in _HOST_DEVICES + _GPU_DEVICES:
        raise ValueError(f"an array is on DLPack device {kind!r}, but must be on the CPU or a CUDA GPU")
    return int(number) if kind in _GPU_DEVICES else None


def from_dlpack(name: str, array: Any, consumer: int | None) -> View:
    """The capsule is kept and never consumed, so its own destructor lets the array go."""
    capsule = array.__dlpack__(stream=consumer)
    tensor = _Tensor.from_address(_capsule_pointer(capsule, b"dltensor"))
    if tensor.lanes != 1 or tensor.code not in (*_TYPE_NAMES, _BOOL) or tensor.bits < 8:
        raise TypeError(f"{name} has dtype {getattr(array, 'dtype', tensor.code)}, which is not supported")
    type_name = "bool" if tensor.code == _BOOL else f"{_TYPE_NAMES[tensor.code]}{tensor.bits}"
    dtype = BFLOAT16 if type_name == "bfloat16" else np.dtype(type_name)
    shape = tuple(tensor.shape[i] for i in range(tensor.ndim))
    strides = tuple(tensor.strides[i] * dtype.itemsize for i in range(tensor.ndim)) if tensor.strides else None
    return View((tensor.data or 0) + tensor.byte_offset, shape, strides, dtype, capsule)


def from_cuda_interface(name: str, array: Any) -> View:
    described = array.__cuda_array_interface__
    if described.get("mask") is not None:
        raise TypeError(f"{name} is a GPU column with nulls: fill them, and pass which rows to keep as `valid`")
    address, read_only = described["data"]
    # The interface has no name for bfloat16.
    dtype = BFLOAT16 if str(getattr(array, "dtype", "")) == "bfloat16" else np.dtype(described["typestr"])
    # Numba names no stream for its default one, where a kernel may still be running.
    stream = Stream(described.get("stream") or _driver.DEFAULT_STREAM, array)
    return View(address or 0, tuple(described["shape"]), described.get("strides"), dtype, array, stream, read_only)
