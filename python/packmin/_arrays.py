"""Moves buffers between the host, a call's device and the array libraries."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _native
from ._columns import host_memory
from ._libraries import CUPY
from ._native import Buffer, Call
from ._places import Place
from ._types import Array, DType


def array_of(buffer: Buffer) -> Array:
    """A buffer as NumPy's array on the CPU, and as CuPy's on a GPU. Chunks are joined."""
    gpu = buffer.place.gpu
    if buffer.chunks:
        return np.concatenate([array_of(reshaped(chunk, None, buffer.dtype)) for chunk in buffer.chunks]).reshape(
            buffer.shape
        )
    if gpu is None:
        return host_memory(buffer.address, buffer.shape, buffer.dtype, buffer, not buffer.is_read_only)
    return CUPY.array_at(buffer.address, buffer.shape, buffer.dtype, gpu, buffer)


def elements(call: Call, buffer: Buffer) -> Array:
    """The same, ready for arithmetic, which CuPy may do on another stream than the call's."""
    if call.gpu < 0:
        return buffer.array
    _native.wait_for(call.gpu, call.stream)
    return array_of(buffer)


def reshaped(buffer: Buffer, shape: tuple[int, ...] | None, dtype: Any = None) -> Buffer:
    """The same memory in another shape, by default flat, or with another dtype. Nulls are kept while they still fit."""
    dtype = buffer.dtype if dtype is None else np.dtype(dtype)
    shape = (buffer.nbytes // dtype.itemsize,) if shape is None else shape
    fits = buffer.missing is not None and dtype.itemsize == buffer.dtype.itemsize
    missing = buffer.missing.reshape(shape) if fits and buffer.missing is not None else None
    return Buffer(buffer.chunks or [buffer], shape, dtype, missing)


def copy_of(call: Call, buffer: Buffer, what: str) -> Buffer:
    whole = call.in_one_chunk(buffer)
    copy = call.empty(whole.shape, whole.dtype, what)
    call.copy(copy.address, whole.address, copy.nbytes)
    return copy


def upload(call: Call, array: NDArray[Any]) -> Buffer:
    """A host array's elements on the call's device. On the CPU they may stay where they are."""
    if call.gpu < 0:
        return call.take("an array", array)
    source = Call(Place()).take("an array", array)
    buffer = call.empty(source.shape, source.dtype)
    call.copy(buffer.address, source.address, buffer.nbytes, True)
    return buffer


def download(call: Call, buffer: Buffer) -> NDArray[Any]:
    """A buffer's elements in host memory, which may be the buffer's own."""
    if call.gpu < 0:
        return buffer.array  # type: ignore[no-any-return]
    whole = call.in_one_chunk(buffer)
    return download_at(call, whole.address, whole.shape, whole.dtype)


def download_at(call: Call, address: int, shape: tuple[int, ...], dtype: DType) -> NDArray[Any]:
    copy = Call(Place()).empty(shape, dtype)
    call.copy(copy.address, address, copy.nbytes, True)
    return copy.array  # type: ignore[no-any-return]


def zeros_and_ones(call: Call, bools: Buffer) -> Buffer:
    """Bools that are each stored as 0 or 1. Any other byte is true, and must not count for more."""
    library = bools.place.library
    if call.gpu >= 0 and not bools.chunks and library.holds(bools.owner):
        fixed = library.nonzero(bools.owner)
        if fixed is not None:
            return Buffer([call.take("bools", fixed)], bools.shape, bools.dtype, bools.missing)
    as_bytes = reshaped(bools, None, np.uint8)
    if call.gpu < 0:
        highest = as_bytes.array.max()
    else:
        highest = download(call, _native.reduce(call, as_bytes, "max", "skip", None, None, None)[0])
    if highest <= 1:
        return bools
    return Buffer([upload(call, download(call, as_bytes) != 0)], bools.shape, bools.dtype, bools.missing)


def blank_as(call: Call, column: Buffer, dtype: Any) -> Buffer:
    """A column of nothing but nulls, such as Arrow's null type, fits any dtype. Another is returned as it is."""
    if column.missing is None or not column.missing.all():
        return column
    return Buffer([upload(call, np.zeros(column.shape, dtype))], column.shape, dtype, column.missing)
