"""Whole reductions in one call."""

from typing import Any

import numpy as np

from . import _abi
from ._arrays import Array, Buffer, Call, place_of, working_at
from ._batches import Range
from ._checks import shape_of
from ._ranges import data_range, extremes
from ._table import Table
from ._types import fill_of, type_name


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
    with working_at(place_of(values, index)) as call:
        cells = call.take_column("index", index, kinds="iu")
        taken = None if values is None else call.take("values", values)
        shape = shape_of("size", size) + (taken.shape[1:2] if taken else ())
        table = Table(shape, taken.dtype if taken else None, op, n, call.place, nan=nan)
        table.add(cells, taken, valid=valid, out_of_range=out_of_range, strategy=strategy)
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
    with working_at(place_of(values, x, y)) as call:
        xs, ys = call.take_column("x", x), call.take_column("y", y)
        taken = None if values is None else call.take("values", values)
        table = Table(cells, taken.dtype if taken else None, op, n, call.place, nan=nan)
        table.add_points(
            xs,
            ys,
            taken,
            data_range(xs) if x_range is None else x_range,
            data_range(ys) if y_range is None else y_range,
            category=category,
            x_axis=x_axis,
            y_axis=y_axis,
            valid=valid,
            out_of_range=out_of_range,
            strategy=strategy,
        )
        return table.result(fill=fill)


def lookup(rows: Array, column: Array, fill: Any = None) -> Array:
    """`column[rows]`, with `fill` (by default NaN, NaT or 0) where a row is -1 or its element is missing: Datashader's
    `where`."""
    with working_at(place_of(column, rows)) as call:
        source, wanted = call.take_column("column", column), call.take("rows", rows)
        if wanted.size and wanted.dtype.kind not in "iu":
            raise TypeError(f"rows has dtype {type_name(wanted.dtype)}, but must be an integer")
        for row in extremes(call, wanted).tolist():
            if not -1 <= row < source.size:
                raise IndexError(f"row {row} is outside the column, which has {source.size} rows")
        if wanted.dtype != np.int64 or wanted.missing is not None:
            wide = call.download(wanted).astype(np.int64)
            wanted = call.upload(wide if wanted.missing is None else np.where(wanted.missing, -1, wide))
        return call.give(gather(call, wanted, source, fill))


def gather(call: Call, rows: Buffer, column: Buffer, fill: Any = None) -> Buffer:
    """`lookup`, for int64 rows that are known to be in the column."""
    fill_bytes = fill_of(fill, column.dtype)
    if column.missing is not None:
        column = call.upload(np.where(column.missing, np.frombuffer(fill_bytes, column.dtype), column.array))
    out = call.empty(rows.shape, column.dtype, "the result")
    _abi.call(
        "pkm_lookup", call.context(), rows.address, rows.size, column.column, 0, column.size, fill_bytes, out.address
    )
    return out


def renumber_empty(rows: Array, number: int) -> None:
    """Replaces each -1 in a table's result in place. A look-up in a column of no elements writes nothing else, so
    this takes half the memory traffic of an array library's pass."""
    with working_at(place_of(rows)) as call:
        taken = call.take("rows", rows)
        nothing = (_abi.Column(None, taken.column.type), 0, 0, fill_of(number, taken.dtype))
        _abi.call("pkm_lookup", call.context(), taken.address, taken.size, *nothing, taken.address)
