"""What the canvas needs that Packmin's public functions lack: where an array is, moving it, and counting points."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._arrays import download, upload
from .._batches import take_axis
from .._columns import to_host as from_cupy
from .._libraries import CUPY
from .._native import by_pixel, count, working_on
from .._ranges import Range
from .._types import BFLOAT16, Array, DType, as_float64


def on_gpu(array: Array) -> bool:
    return working_on(None, array).gpu >= 0


def gives_cupy(array: Array) -> bool:
    """Whether Packmin's results for this array are CuPy's."""
    return working_on(None, array).place.library is CUPY


def dtype_and_shape(name: str, array: Array) -> tuple[DType, tuple[int, ...]]:
    with working_on(None, array) as call:
        taken = call.take(name, array)
    return taken.dtype, taken.shape


def to_host(name: str, array: Array) -> NDArray[Any]:
    """The same elements as NumPy's array, which is masked if any is missing, and may share their memory."""
    with working_on(None, array) as call:
        taken = call.take(name, array)
        elements = download(call, taken)
    elements = as_float64(elements) if taken.dtype == BFLOAT16 else elements
    return elements if taken.missing is None else np.ma.MaskedArray(elements, from_cupy(taken.missing))


def to_device_of(model: Array, array: NDArray[Any]) -> Array:
    with working_on(None, model) as call:
        return call.give(upload(call, array))


def count_points(
    x: Array,
    y: Array,
    values: Array | None,
    shape: tuple[int, int],
    *,
    x_range: Range,
    y_range: Range,
    x_axis: str,
    y_axis: str,
    category: Array | None,
    categories: int | None,
    out_of_range: str,
    threads: int | None = None,
) -> Array:
    """How many rows `packmin.points` would offer to each cell, as int64."""
    last_axis = () if categories is None else (categories,)
    with working_on(threads, x) as call:
        xs, across = take_axis(call, "x", x, x_range, shape[1], x_axis)
        ys, down = take_axis(call, "y", y, y_range, shape[0], y_axis)
        batch = by_pixel(
            call, (across, down, *last_axis), xs, ys, values, category, None, out_of_range, "auto", "count"
        )
        return call.give(count(batch, (*shape, *last_axis)))
