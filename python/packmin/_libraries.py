"""What the array protocols leave out, for each library: its current stream, and how it makes an array.

No library is imported until one of its arrays or devices is met.
"""

import dataclasses
import importlib
import importlib.util
import sys
from typing import Any

import numpy as np

from . import _driver
from ._protocols import Stream, View, dlpack_gpu, from_cuda_interface, from_dlpack
from ._types import BFLOAT16, DType, type_name

Array = Any

_DEFAULT = Stream(_driver.DEFAULT_STREAM)


def _numpy_dtype(dtype: DType) -> DType:
    return np.dtype(importlib.import_module("ml_dtypes").bfloat16) if dtype == BFLOAT16 else dtype


class Library:
    """NumPy, and the arrays of any library that is known only by a protocol."""

    module_name = "numpy"
    array_class = "ndarray"
    is_immutable = False

    @property
    def module(self) -> Any:
        return importlib.import_module(self.module_name)

    def holds(self, data: Any) -> bool:
        return isinstance(data, getattr(sys.modules.get(self.module_name), self.array_class, ()))

    def gpu_of(self, data: Any) -> int | None:
        if hasattr(data, "__cuda_array_interface__"):
            return _driver.gpu_holding(data.__cuda_array_interface__["data"][0])
        return dlpack_gpu(data) if self._needs_dlpack(data) else None

    def own_stream(self, data: Any) -> Stream | None:
        """The stream that an array carries, in a library that has no current one."""
        return from_cuda_interface("an array", data).stream if hasattr(data, "__cuda_array_interface__") else None

    def current_stream(self, gpu: int) -> Stream | None:
        return None

    def view(self, name: str, data: Any, consumer: int | None) -> View | None:
        """None for what NumPy can read. `consumer` is the stream that will read a GPU's array."""
        if hasattr(data, "__cuda_array_interface__"):
            return from_cuda_interface(name, data)
        return from_dlpack(name, data, consumer) if self._needs_dlpack(data) else None

    def from_host(self, array: Array) -> Array:
        """A result that was computed on the CPU, as this library's array."""
        return array.view(_numpy_dtype(array.dtype))

    def has_gpu(self) -> bool:
        return False

    def gpu_empty(self, shape: tuple[int, ...], dtype: DType, gpu: int, stream: Stream) -> Array:
        raise TypeError(f"{self.module_name} has no GPU arrays")

    def view_new(self, array: Array, dtype: DType, consumer: int) -> View:
        """The view of what `gpu_empty` made, for a library that can give it faster than by a protocol."""
        view = self.view("an array", array, consumer)
        assert view is not None
        return view

    @staticmethod
    def _needs_dlpack(data: Any) -> bool:
        if isinstance(data, np.ndarray) or not hasattr(data, "__dlpack__"):
            return False
        return not hasattr(data, "__array__") or dlpack_gpu(data) is not None


class CuPy(Library):
    module_name = "cupy"

    def gpu_of(self, data: Any) -> int:
        return int(data.device.id)

    def own_stream(self, data: Any) -> None:
        return None

    def current_stream(self, gpu: int) -> Stream:
        stream = self.module.cuda.get_current_stream()
        return Stream(stream.ptr or _driver.DEFAULT_STREAM, stream)

    def view(self, name: str, data: Any, consumer: int | None) -> View:
        return from_cuda_interface(name, self.module.asarray(data, order="C"))

    def has_gpu(self) -> bool:
        return importlib.util.find_spec("cupy") is not None

    def gpu_empty(self, shape: tuple[int, ...], dtype: DType, gpu: int, stream: Stream) -> Array:
        return self.module.empty(shape, _numpy_dtype(dtype))


class Torch(Library):
    module_name = "torch"
    array_class = "Tensor"

    def gpu_of(self, data: Any) -> int | None:
        if data.device.type not in ("cpu", "cuda"):
            raise ValueError(f"a tensor is on {data.device}, but must be on the CPU or a CUDA GPU")
        return int(data.device.index) if data.is_cuda else None

    def own_stream(self, data: Any) -> None:
        return None

    def current_stream(self, gpu: int) -> Stream:
        return Stream(self.module.cuda.current_stream(gpu).cuda_stream or _driver.DEFAULT_STREAM)

    def view(self, name: str, data: Any, consumer: int | None) -> View:
        data = data.detach().resolve_neg().contiguous()
        # -1 asks for no ordering, as the caller orders the two streams in both directions.
        return from_dlpack(name, data, -1 if data.is_cuda else None)

    def from_host(self, array: Array) -> Array:
        if array.dtype == BFLOAT16:
            return self.module.from_numpy(array.view(np.int16)).view(self.module.bfloat16)
        return self.module.from_numpy(array)

    def has_gpu(self) -> bool:
        return self.module_name in sys.modules and bool(self.module.cuda.is_available())

    def gpu_empty(self, shape: tuple[int, ...], dtype: DType, gpu: int, stream: Stream) -> Array:
        return self.module.empty(shape, dtype=getattr(self.module, type_name(dtype)), device=f"cuda:{gpu}")

    def view_new(self, array: Array, dtype: DType, consumer: int) -> View:
        return View(array.data_ptr(), tuple(array.shape), None, dtype, array)


class Jax(Library):
    """JAX does not show its stream, so a call that uses its GPU memory ends by waiting. Its default mode would
    narrow 64-bit results."""

    module_name = "jax"
    array_class = "Array"
    is_immutable = True

    def gpu_of(self, data: Any) -> int | None:
        if isinstance(data, self.module.core.Tracer):
            raise TypeError("a JAX array is being traced: call Packmin outside jit, vmap and grad")
        if len(data.devices()) > 1:
            raise ValueError("a JAX array is sharded over several devices, but must be on one")
        return dlpack_gpu(data)

    def own_stream(self, data: Any) -> None:
        return None

    def view(self, name: str, data: Any, consumer: int | None) -> View | None:
        if consumer is None:
            return None
        return dataclasses.replace(from_dlpack(name, data, consumer), read_only=True)

    def from_host(self, array: Array) -> Array:
        with self.module.enable_x64(True):
            return self.module.device_put(super().from_host(array), self.module.local_devices(backend="cpu")[0])

    def has_gpu(self) -> bool:
        return self.module_name in sys.modules and bool(self.module.default_backend() == "gpu")

    def gpu_empty(self, shape: tuple[int, ...], dtype: DType, gpu: int, stream: Stream) -> Array:
        device = next(d for d in self.module.local_devices(backend="gpu") if d.local_hardware_id == gpu)
        with self.module.enable_x64(True):
            return self.module.numpy.zeros(shape, _numpy_dtype(dtype), device=device)


class Numba(Library):
    module_name = "numba.cuda"

    def holds(self, data: Any) -> bool:
        return hasattr(data, "__cuda_ndarray__")

    def has_gpu(self) -> bool:
        return self.module_name in sys.modules and bool(self.module.is_available())

    def gpu_empty(self, shape: tuple[int, ...], dtype: DType, gpu: int, stream: Stream) -> Array:
        # An array's own stream object is passed on, since a bare handle would not keep the stream alive.
        default = 0 if stream.handle == _DEFAULT.handle else self.module.external_stream(stream.handle)
        own = stream.owner.stream if self.holds(stream.owner) else default
        return self.module.device_array(shape, _numpy_dtype(dtype), stream=own)


NUMPY, CUPY, TORCH, JAX, NUMBA = Library(), CuPy(), Torch(), Jax(), Numba()
_GPU_LIBRARIES = (CUPY, TORCH, JAX, NUMBA)


def library_of(data: Any) -> Library:
    return next((library for library in _GPU_LIBRARIES if library.holds(data)), NUMPY)


def gpu_library() -> Library:
    """The library that makes GPU arrays when no argument says which."""
    for library in _GPU_LIBRARIES:
        if library.has_gpu():
            return library
    raise RuntimeError("no library can make GPU arrays: install CuPy, or import PyTorch, JAX or numba.cuda first")
