"""What the canvas needs that Packmin's public functions lack: where an array is, moving it, and counting points."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._arrays import download, upload
from .._batches import take_points
from .._columns import to_host as from_cupy
from .._libraries import CUPY
from .._native import Call, aggregate, by_pixel, working_on
from .._places import Place
from .._ranges import Range
from .._table import Table
from .._types import BFLOAT16, Array, DType, as_float64


def place_of(array: Array) -> Place:
    return working_on(None, array).place


def on_gpu(array: Array) -> bool:
    return working_on(None, array).gpu >= 0


def gives_cupy(array: Array) -> bool:
    """Whether Packmin's results for this array are CuPy's."""
    return place_of(array).library is CUPY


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


def words_of(table: Table) -> NDArray[Any]:
    """A host table's own memory, only to be read."""
    return table._state.words.array  # type: ignore[no-any-return]


def rows_of(table: Table, threads: int | None = None) -> Array:
    """A table's rows alone, which need no library that has its dtype."""
    with Call(table._state.last_place, threads) as call:
        return call.give(table._decode(call)[1])


def host_result(table: Table, threads: int | None = None) -> tuple[NDArray[Any] | None, NDArray[Any]]:
    """A host table's values and rows, as `to_host` would give them."""
    with Call(Place(), threads) as call:
        values, rows = table._decode(call)
    return None if values is None else to_host("a result", values), rows.array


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
    cells = shape if categories is None else (*shape, categories)
    with working_on(threads, x) as call:
        canvas, xs, ys = take_points(call, x, y, cells, x_range, y_range, x_axis, y_axis)
        source = by_pixel(call, canvas, xs, ys, category, None, out_of_range, "auto")
        return aggregate(call, source, cells, (("count", values, "skip", None, None, None, 0),))[0]
