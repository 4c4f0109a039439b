"""One call's arrays, whatever their library: where they are, their memory, and the order of their streams.

with working_at(place_of(values)) as call:
    column, out = call.take("values", values), call.empty(shape, dtype)
    _abi.call(name, call.context(), column.address, out.address)
    return call.give(out)
"""

from __future__ import annotations

import ctypes
import dataclasses
import math
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _abi, _driver, _host
from ._libraries import CUPY, JAX, NUMPY, TORCH, Library, gpu_library, library_of
from ._protocols import Stream, View
from ._types import DType, type_code, type_name

Array = Any

_SMALL_BYTES = 1 << 24  # not worth asking how much memory there is


@dataclass(frozen=True)
class Place:
    """A device, and the library whose arrays and stream a call uses there."""

    library: Library = NUMPY
    gpu: int | None = None
    stream: Stream | None = None  # if the array carries its own

    def __str__(self) -> str:
        return "cpu" if self.gpu is None else f"cuda:{self.gpu}"


@dataclass(frozen=True)
class Buffer:
    """Elements as libpackmin reads them: contiguous, aligned and in native byte order."""

    address: int
    shape: tuple[int, ...]
    dtype: DType
    place: Place
    array: Array  # NumPy's on the CPU
    view: View | None = None  # on a GPU
    missing: NDArray[np.bool_] | None = None  # of a masked array or a nullable column

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def nbytes(self) -> int:
        return self.size * self.dtype.itemsize

    @property
    def column(self) -> _abi.Column:
        return _abi.Column(self.address, type_code("a column", self.dtype))


def address(buffer: Buffer | None) -> int | None:
    return None if buffer is None else buffer.address


def place_of(*arrays: Any) -> Place:
    """Where the first of these that is an array lives."""
    data = next((array for array in arrays if array is not None and not isinstance(array, list | tuple)), None)
    if isinstance(data, Buffer):
        return data.place
    library = library_of(data)
    gpu = library.gpu_of(data)
    if gpu is None:
        return Place(library)
    if library is NUMPY:
        return Place(gpu_library(), gpu)
    return Place(library, gpu, library.own_stream(data))


def place_named(device: Any) -> Place:
    """The place that "cpu", "cuda", "cuda:N", or a device object of CuPy, PyTorch or JAX stands for."""
    if isinstance(device, Place):
        return device
    library = {"cupy": CUPY, "torch": TORCH, "jax": JAX, "jaxlib": JAX}.get(type(device).__module__.split(".")[0])
    if library is CUPY:
        return Place(CUPY, device.id)
    if library is JAX:
        return Place(JAX, None if device.platform == "cpu" else device.local_hardware_id)
    match = re.fullmatch(r"cpu|cuda(?::(\d+))?", str(device))
    if not match:
        raise ValueError(f"device is {device!r}, but must be 'cpu', 'cuda' or 'cuda:N'")
    if match[0] == "cpu":
        return Place(library or NUMPY)
    gpu = int(match[1]) if match[1] else _driver.current_gpu()
    if gpu >= _driver.gpu_count():
        raise ValueError(f"device is {device!r}, but the last GPU is cuda:{_driver.gpu_count() - 1}")
    return Place(library or gpu_library(), gpu)


class Call:
    """Work on the CPU."""

    def __init__(self, place: Place) -> None:
        self.place = place
        self._held: list[Buffer] = []

    def context(self) -> _abi.Context:
        return _abi.Context()

    def take(self, name: str, data: Any) -> Buffer:
        """`data` as libpackmin reads it, copied only if it must be."""
        library = library_of(data)
        gpu = data.place.gpu if isinstance(data, Buffer) else library.gpu_of(data)
        if gpu != self.place.gpu:
            raise ValueError(f"{name} is on {Place(gpu=gpu)}, but the other arrays are on {self.place}")
        return self.use(data) if isinstance(data, Buffer) else self._borrow(name, data, library)

    def take_column(self, name: str, data: Any, rows: int | None = None, kinds: str = "") -> Buffer:
        """A one-dimensional array. `kinds`, if given, are the integer or bool dtype kinds that it may have."""
        column = self.take(name, data)
        if len(column.shape) != 1 or rows not in (None, column.size):
            wanted = "rows" if rows is None else rows
            raise ValueError(f"{name} has shape {column.shape}, but must have shape ({wanted},)")
        if kinds and column.dtype.kind not in kinds:
            if column.size == 0:  # an empty list is float64
                return self.empty((0,), np.uint8)
            wanted = "bool" if kinds == "b" else "an integer"
            raise TypeError(f"{name} has dtype {type_name(column.dtype)}, but must be {wanted}")
        return column

    def use(self, buffer: Buffer) -> Buffer:
        """Orders this call against other work on a buffer that an earlier call took or made."""
        return buffer

    def empty(self, shape: tuple[int, ...], dtype: Any, name: str = "an array") -> Buffer:
        dtype = np.dtype(dtype)
        size = math.prod(shape) * dtype.itemsize
        if size > _SMALL_BYTES and size > (room := self._memory_bytes()):
            raise MemoryError(f"{name} needs {size:,} bytes of memory, but {self.place} has {room:,}")
        return self._allocate(shape, dtype)

    def zeros(self, shape: tuple[int, ...], dtype: Any, name: str = "an array") -> Buffer:
        buffer = self.empty(shape, dtype, name)
        ctypes.memset(buffer.address, 0, buffer.nbytes)
        return buffer

    def attach_workspace(self, context: _abi.Context, query: str, *arguments: Any) -> None:
        """Gives `context` the bytes that libpackmin's `query` asks for, which live as long as this call."""
        context.workspace_bytes = _abi.ask_bytes(query, context, *arguments)
        self._held.append(self.empty((context.workspace_bytes,), np.uint8))
        context.workspace = self._held[-1].address

    def copy(self, to: Buffer, source: Buffer) -> None:
        ctypes.memmove(to.address, source.address, to.nbytes)

    def upload(self, array: NDArray[Any]) -> Buffer:
        """A host array's elements on this call's device."""
        return self._borrow("an array", array, NUMPY)

    def download(self, buffer: Buffer) -> NDArray[Any]:
        """A buffer's elements in host memory, which may be the buffer's own."""
        array: NDArray[Any] = buffer.array
        return array

    def give(self, buffer: Buffer) -> Array:
        """A buffer that `empty` made, as its library's array."""
        return buffer.place.library.from_host(buffer.array)

    def finish(self) -> None:
        """Orders later work on the arrays used so far after this call's."""

    def _memory_bytes(self) -> int:
        return _host.memory_bytes()

    def _allocate(self, shape: tuple[int, ...], dtype: DType) -> Buffer:
        array = np.empty(shape, dtype)
        return Buffer(array.ctypes.data, shape, dtype, self.place, array)

    def _borrow(self, name: str, data: Any, library: Library) -> Buffer:
        view = library.view(name, data, None)
        if view is not None:
            below, above = view.span()
            memory = (ctypes.c_char * (below + above)).from_address(view.address - below)
            vars(memory)["owner"] = view.owner
            data = np.ndarray(view.shape, view.dtype, memoryview(memory), below, view.strides)
        array, missing = _host.host_array(name, data)
        place = self.place if library is NUMPY else Place(library)
        return Buffer(array.ctypes.data, array.shape, array.dtype, place, array, missing=missing)


class GpuCall(Call):
    """Work on one stream of a GPU.

    That stream waits for each array's own, which in the end waits for it in turn: a library reuses freed memory in
    its own stream's order. Where an array's stream is unknown, the host waits instead.
    """

    def __init__(self, place: Place, gpu: int) -> None:
        super().__init__(place)
        self._gpu = gpu
        self._current_streams: dict[Library, Stream | None] = {}
        self._stream = place.stream or self._current_stream(place.library) or Stream(_driver.DEFAULT_STREAM)
        self._others: set[int | None] = set()

    def context(self) -> _abi.Context:
        return _abi.Context(device=1, stream=self._stream.handle)

    def use(self, buffer: Buffer) -> Buffer:
        first = buffer.view.stream if buffer.view else None
        streams = (first, self._current_stream(buffer.place.library) or first)
        for handle in {stream.handle if stream else None for stream in streams} - {self._stream.handle}:
            if handle:
                _driver.order(handle, self._stream.handle)
            self._others.add(handle)
        self._held.append(buffer)
        return buffer

    def zeros(self, shape: tuple[int, ...], dtype: Any, name: str = "an array") -> Buffer:
        buffer = self.empty(shape, dtype, name)
        _driver.zero(buffer.address, buffer.nbytes, self._stream.handle)
        return buffer

    def copy(self, to: Buffer, source: Buffer) -> None:
        _driver.copy(to.address, source.address, to.nbytes, self._stream.handle)

    def upload(self, array: NDArray[Any]) -> Buffer:
        array, _ = _host.host_array("an array", array)
        buffer = self.empty(array.shape, array.dtype)
        self._copy_now(buffer.address, array.ctypes.data, array.nbytes)
        return buffer

    def download(self, buffer: Buffer) -> NDArray[Any]:
        array: NDArray[Any] = Call(Place()).empty(buffer.shape, buffer.dtype).array
        self._copy_now(array.ctypes.data, buffer.address, array.nbytes)
        return array

    def give(self, buffer: Buffer) -> Array:
        return buffer.array

    def finish(self) -> None:
        for handle in self._others:
            if handle:
                _driver.order(self._stream.handle, handle)
            else:
                _driver.wait_for(self._stream.handle)

    def _current_stream(self, library: Library) -> Stream | None:
        if library not in self._current_streams:
            self._current_streams[library] = library.current_stream(self._gpu)
        return self._current_streams[library]

    def _copy_now(self, to: int, source: int, size: int) -> None:
        _driver.copy(to, source, size, self._stream.handle)
        _driver.wait_for(self._stream.handle)

    def _memory_bytes(self) -> int:
        return _driver.memory_bytes(self._gpu)

    def _allocate(self, shape: tuple[int, ...], dtype: DType) -> Buffer:
        library = self.place.library
        array = library.gpu_empty(shape, dtype, self._gpu, self._stream)
        return self._adopt(array, library.view_new(array, dtype, self._stream.handle), self.place)

    def _adopt(self, array: Array, view: View, place: Place) -> Buffer:
        if place.library.holds(array) and (stream := self._current_stream(place.library)):
            view = dataclasses.replace(view, stream=stream)
        return self.use(Buffer(view.address, view.shape, view.dtype, place, array, view))

    def _borrow(self, name: str, data: Any, library: Library) -> Buffer:
        view = library.view(name, data, self._stream.handle)
        assert view is not None  # NumPy reads only host memory
        type_code(name, view.dtype)
        place = self.place if library is NUMPY else Place(library, self._gpu, library.own_stream(data))
        buffer = self._adopt(data, view, place)
        if view.is_plain:
            return buffer
        # Numba, and a library known only by a protocol, cannot pack an array, so NumPy does.
        below, above = view.span()
        memory = np.empty(below + above, np.uint8)
        self._copy_now(memory.ctypes.data, view.address - below, memory.size)
        return self.upload(np.ndarray(view.shape, view.dtype, memory, below, view.strides))


@contextmanager
def working_at(place: Place) -> Iterator[Call]:
    if place.gpu is None:
        yield Call(place)
        return
    with _driver.using(place.gpu):
        call = GpuCall(place, place.gpu)
        try:
            yield call
        finally:
            call.finish()
