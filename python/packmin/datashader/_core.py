"""What the canvas needs that Packmin's public functions lack: where an array is, moving it, and counting points."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._arrays import Array, place_of, working_at
from .._batches import canvas_of, points_batch
from .._libraries import CUPY
from .._types import BFLOAT16, DType, as_float64


def on_gpu(array: Array) -> bool:
    return place_of(array).gpu is not None


def gives_cupy(array: Array) -> bool:
    """Whether Packmin's results for this array are CuPy's."""
    return place_of(array).library is CUPY


def dtype_and_shape(name: str, array: Array) -> tuple[DType, tuple[int, ...]]:
    with working_at(place_of(array)) as call:
        taken = call.take(name, array)
    return taken.dtype, taken.shape


def to_host(name: str, array: Array) -> NDArray[Any]:
    """The same elements as NumPy's array, which is masked if any is missing, and may share their memory."""
    with working_at(place_of(array)) as call:
        taken = call.take(name, array)
        elements = call.download(taken)
    elements = as_float64(elements) if taken.dtype == BFLOAT16 else elements
    return elements if taken.missing is None else np.ma.MaskedArray(elements, taken.missing)


def to_device_of(model: Array, array: NDArray[Any]) -> Array:
    with working_at(place_of(model)) as call:
        return call.give(call.upload(array))


def count_points(
    x: Array,
    y: Array,
    values: Array | None,
    shape: tuple[int, int],
    *,
    category: Array | None,
    categories: int | None,
    out_of_range: str,
    **axes: Any,
) -> Array:
    """How many rows `packmin.points` would offer to each cell, as int64."""
    cells = shape if categories is None else (*shape, categories)
    with working_at(place_of(x)) as call:
        batch = points_batch(call, canvas_of(cells, **axes), x, y, values, category, None, out_of_range)
        return call.give(batch.count_points(call, cells))
