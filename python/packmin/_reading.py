"""Takes the arguments that the extension cannot use as they are: it finds their library, packs, masks and decodes."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _native
from ._arrays import download_at, upload
from ._columns import Column, host_memory
from ._libraries import NUMPY, Library, library_of
from ._native import Buffer, Call
from ._places import Place
from ._sources import column_of, has_arrow
from ._types import Array, is_number


def is_column(data: Any) -> bool:
    """Whether `data` is read by `column_of`, and not as a library's array."""
    if isinstance(data, Column) or has_arrow(data):
        return True
    return not isinstance(data, Buffer) and library_of(data) is NUMPY and not NUMPY.has_view(data)


def read(call: Call, name: str, data: Any, role: str) -> Buffer:
    """A categorical column gives what `role` asks for:

    - "numbers": its values;
    - "keys": its values if they are integers, and otherwise each category's position in their list;
    - "ranks": if its order is not that of its values, the positions, with the categories as the buffer's labels.
    """
    if isinstance(data, Buffer):
        raise _elsewhere(call, name, data.place.gpu)
    if is_column(data):
        return _from_column(call, name, column_of(name, data), role)
    library = library_of(data)
    gpu = library.gpu_of(data)
    if gpu != call.place.gpu and not (call.gpu < 0 and _is_mapped(name, data)):
        raise _elsewhere(call, name, gpu)
    if not library.has_view(data):
        return call.adopt(_from_numpy(call, name, np.asarray(data)), Place(library))
    return _from_view(call, name, library, data)


def _elsewhere(call: Call, name: str, gpu: int | None) -> ValueError:
    return ValueError(f"{name} is on {Place(gpu=gpu)}, but the other arrays are on {call.place}")


def _is_mapped(name: str, data: Any) -> bool:
    return hasattr(data, "__cuda_array_interface__") and _native.view_cuda_interface(name, data).is_mapped


def _from_column(call: Call, name: str, column: Column, role: str) -> Buffer:
    if column.gpu != call.place.gpu:
        raise _elsewhere(call, name, column.gpu)
    is_ranked = role == "ranks" and column.has_own_order
    if role == "keys" and column.labels is not None and _are_whole_floats(column.labels):
        raise TypeError(
            f"{name} has categories that are whole numbers of dtype {column.labels.dtype}, which could be the keys or "
            "stand for their positions: convert them to integers, or use the codes"
        )
    if column.labels is not None and not is_ranked and (role != "keys" or column.labels.dtype.kind in "iu"):
        _check_dtype(name, column.labels)
        column = column.decoded()
    _check_dtype(name, column)
    if column.gpu is None:
        chunks = [_from_numpy(call, name, chunk) for chunk in column.chunks]
    else:
        call.keep_until_done(column)
        chunks = [call.take(name, chunk) for chunk in column.chunks]
    missing = column.missing if column.missing is not None and column.missing.any() else None
    if len(chunks) == 1 and missing is None and not is_ranked and chunks[0].dtype == column.dtype:
        return chunks[0]
    return Buffer(chunks, column.shape, column.dtype, missing, column.labels if is_ranked else None)


def _are_whole_floats(labels: NDArray[Any]) -> bool:
    """As pandas makes of integers with a gap."""
    return labels.dtype.kind == "f" and len(labels) > 0 and bool((labels == np.trunc(labels)).all())


def _check_dtype(name: str, array: Array) -> None:
    if not is_number(array.dtype):
        raise TypeError(
            f"{name} has dtype {array.dtype}, but must be bool, an integer, a float of 16 to 64 bits, or a time"
        )


def _from_numpy(call: Call, name: str, array: NDArray[Any]) -> Buffer:
    if array.size and not (array.flags.c_contiguous and array.flags.aligned and array.dtype.isnative):
        call.check_room(f"a packed copy of {name}", array.size, array.itemsize)
        array = np.array(array, array.dtype.newbyteorder("="), order="C")
    elif array.size and array.dtype.alignment < array.itemsize and array.ctypes.data % array.itemsize:
        array = array.copy()  # as a record, bfloat16 looks aligned to NumPy at any address
    return call.take(name, array)


def _from_view(call: Call, name: str, library: Library, data: Any) -> Buffer:
    view = library.view(name, data, None if call.gpu < 0 else call.stream)
    if view.is_mapped and call.gpu < 0:
        _native.wait_for(view.place.gpu or 0, view.stream)
        library = NUMPY
    place = Place(library, call.place.gpu, library.own_stream(data))
    call.adopt(view, place)
    if view.strides is None and view.is_mapped and call.gpu >= 0:  # libpackmin reads only the GPU's own memory
        copy = call.empty(view.shape, view.dtype, f"a copy of {name}")
        call.copy(copy.address, view.address, view.nbytes)
        return copy
    if view.strides is None:
        return view if not view.is_mapped else call.take(name, host_memory(view.address, view.shape, view.dtype, view))

    # Numba, and a library known only by a protocol, cannot pack an array, so NumPy does.
    reaches = [(length - 1) * stride for length, stride in zip(view.shape, view.strides, strict=True)]
    below = -sum(reach for reach in reaches if reach < 0)
    span = (view.address - below, (sum(map(abs, reaches)) + view.dtype.itemsize,), np.dtype(np.uint8))
    memory = host_memory(*span, view) if call.gpu < 0 else download_at(call, *span)
    dtype = view.dtype.newbyteorder() if view.is_swapped else view.dtype
    call.check_room(f"a packed copy of {name}", math.prod(view.shape), dtype.itemsize)
    packed = upload(call, np.ndarray(view.shape, dtype, memory, below, view.strides))
    return call.adopt(packed, place) if call.gpu < 0 else packed
