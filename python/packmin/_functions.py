"""Whole reductions in one call."""

from typing import Any

import numpy as np

from . import _abi
from ._checks import fill_of, shape_of
from ._devices import Array, address, as_column, device_of
from ._ranges import Range, data_range
from ._table import Table


def scatter(
    index: Array,
    values: Array | None,
    size: int,
    op: str = "min",
    n: int | None = None,
    *,
    nan: str = "skip",
    out_of_range: str = "raise",
    valid: Array | None = None,
    fill: Any = None,
    strategy: str = "auto",
) -> tuple[Array | None, Array]:
    """The best value in each of `size` groups, and its row; with `n`, the n best, along a last axis.

    `values` has shape (rows,) or (rows, F), or is None for "first" and "last". Ties go to the lowest row. An empty
    group has row -1 and `fill`.
    """
    device = device_of(index)
    with device.current():
        values = None if values is None else device.take("values", values)
    features = () if values is None else values.shape[1:2]
    table = Table(
        shape_of("size", size) + features, None if values is None else values.dtype, op, n, str(device), nan=nan
    )
    table.add(index, values, valid=valid, out_of_range=out_of_range, strategy=strategy)
    return table.result(fill=fill)


def points(
    x: Array,
    y: Array,
    values: Array | None,
    shape: tuple[int, int],
    x_range: Range | None = None,
    y_range: Range | None = None,
    op: str = "min",
    n: int | None = None,
    *,
    category: Array | None = None,
    categories: int | None = None,
    x_axis: str = "linear",
    y_axis: str = "linear",
    nan: str = "skip",
    out_of_range: str = "raise",
    valid: Array | None = None,
    fill: Any = None,
    strategy: str = "auto",
) -> tuple[Array | None, Array]:
    """As `scatter`, with the pixels of a (height, width) canvas for groups. Points land where Datashader's do.

    A range of None is the column's own. With `category` and their count, `categories`, each pixel has one group for
    each category.
    """
    if (category is None) != (categories is None):
        raise ValueError("category and categories must be given together")
    cells = shape_of("shape", shape)
    if len(cells) != 2:
        raise ValueError(f"shape is {shape!r}, but must be (height, width)")
    if categories is not None:
        cells += shape_of("categories", (categories,))
    device = device_of(x)
    with device.current():
        x, y = device.take_column("x", x), device.take_column("y", y)
        values = None if values is None else device.take("values", values)
    table = Table(cells, None if values is None else values.dtype, op, n, str(device), nan=nan)
    table.add_points(
        x,
        y,
        values,
        data_range(x) if x_range is None else x_range,
        data_range(y) if y_range is None else y_range,
        category=category,
        x_axis=x_axis,
        y_axis=y_axis,
        valid=valid,
        out_of_range=out_of_range,
        strategy=strategy,
    )
    return table.result(fill=fill)


def lookup(rows: Array, column: Array, fill: Any = None) -> Array:
    """`column[rows]`, with `fill` (by default NaN, NaT or 0) where a row is -1: Datashader's `where`."""
    device = device_of(rows)
    with device.current():
        rows = device.take("rows", rows)
        column = device.take_column("column", column)
        if rows.size and rows.dtype.kind not in "iu":
            raise TypeError(f"rows has dtype {rows.dtype}, but must be an integer")
        for row in (int(rows.min()), int(rows.max())) if rows.size else ():
            if not -1 <= row < len(column):
                raise IndexError(f"row {row} is outside the column, which has {len(column)} rows")
        rows = rows.astype(np.int64, copy=False)
        out = device.arrays.empty(rows.shape, column.dtype)
        source = (as_column(column), 0, len(column), fill_of(fill, column.dtype))
        _abi.call("pkm_lookup", device.context(), address(rows), rows.size, *source, address(out))
    return out
