"""The parts of a batch that Python prepares: its axes and its nulls."""

from typing import Any

import numpy as np

from ._arrays import elements
from ._native import Buffer, Call
from ._ranges import given_range, own_range
from ._sources import zone_of
from ._types import Array

Axis = tuple[float, float, int, str]  # lo, hi, pixels, scale
Layer = tuple[Buffer | None, ...]  # index or category, values, valid, x, y


def take_points(
    call: Call, x: Array, y: Array, shape: tuple[int, ...], x_range: Any, y_range: Any, x_axis: str, y_axis: str
) -> tuple[tuple[Any, ...], Buffer, Buffer]:
    """The canvas and the two columns, as `by_pixel` takes them. `shape` is (height, width), and perhaps categories."""
    xs, across = _take_axis(call, "x", x, x_range, shape[1], x_axis)
    ys, down = _take_axis(call, "y", y, y_range, shape[0], y_axis)
    return (across, down, *shape[2:]), xs, ys


def _take_axis(call: Call, name: str, data: Array, ends: Any, pixels: int, scale: str) -> tuple[Buffer, Axis]:
    """A column of coordinates, and its axis. `ends` of None stands for the column's own."""
    column = call.take_column(name, data)
    if ends is None:
        lo, hi = own_range(call, column, scale)
    else:
        zone = zone_of(data) if column.dtype.kind == "M" else None
        lo, hi = map(float, given_range(f"{name}_range", ends, column.dtype, zone))
    return column, (lo, hi, pixels, scale)


def layers(call: Call, cells: int, *columns: Buffer | None) -> list[Layer]:
    """A batch with nulls, as batches of the same rows in which `valid` leaves those out."""
    index, values, valid, x, y = columns
    kept = None if valid is None else elements(call, valid)
    for column in columns:
        if column and column.missing is not None and column.missing.ndim == 1:
            kept = ~column.missing if kept is None else kept & ~column.missing
    if not (index and values and values.missing is not None and values.missing.ndim == 2):
        return [(index, values, call.take("valid", kept), x, y)]

    # libpackmin masks whole rows, so features that are masked one by one are offered one by one.
    rows, features = values.shape
    call.check_room("the values with nulls, feature by feature,", values.size, values.dtype.itemsize + 9)
    groups, matrix = elements(call, index), elements(call, values)
    inside = (groups >= 0) & (groups < cells // features)
    outside = ~inside
    if kept is not None:
        inside, outside = inside & kept, outside & kept
    first_cells = groups.astype(np.int64) * features
    parts: list[Layer] = [(index, values, call.take("valid", outside & ~values.missing.all(axis=1)), None, None)]
    for feature in range(features):
        column = Buffer([call.take("values", matrix[:, feature])], (rows,), values.dtype)
        present = call.take("valid", inside & ~values.missing[:, feature])
        parts.append((call.take("index", first_cells + feature), column, present, None, None))
    return parts
