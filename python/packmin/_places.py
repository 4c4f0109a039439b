"""Where arrays live, and so where a call works."""

import re
from typing import Any, NamedTuple

from . import _native
from ._arrow import ArrowView
from ._columns import Column
from ._libraries import CUPY, JAX, NUMPY, TORCH, Library, Stream, current_gpu, gpu_library, library_of
from ._sources import has_arrow_device, view_of


class Place(NamedTuple):
    """A device, and the library whose arrays and stream a call uses there."""

    library: Library = NUMPY
    gpu: int | None = None
    stream: Stream | None = None  # if the array carries its own

    def __str__(self) -> str:
        return "cpu" if self.gpu is None else f"cuda:{self.gpu}"


def locate(data: Any) -> tuple[Place, Any]:
    """An array's place, and the array, or what it had to export to find that."""
    if has_arrow_device(data):
        data = view_of("a column", data)
    if isinstance(data, Column | ArrowView):
        return Place(NUMPY if data.gpu is None else CUPY, data.gpu), data
    library = library_of(data)
    gpu = library.gpu_of(data)
    if gpu is None:
        return Place(library), data
    return Place(gpu_library() if library is NUMPY else library, gpu, library.own_stream(data)), data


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
    gpu = int(match[1]) if match[1] else current_gpu()
    if gpu >= _native.gpu_count():
        raise ValueError(f"device is {device!r}, but the last GPU is cuda:{_native.gpu_count() - 1}")
    return Place(library or gpu_library(), gpu)
