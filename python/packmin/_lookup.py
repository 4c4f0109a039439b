"""Another column's elements at the rows that won."""

import dataclasses
import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _native
from ._arrays import blank_as, download, elements, reshaped, upload
from ._columns import Column, to_host
from ._native import Buffer, Call, working_on
from ._ranges import extremes
from ._reading import is_column
from ._sources import column_of
from ._types import Array, DType, is_number, type_name


def lookup(rows: Array, column: Array, fill: Any = None, *, threads: int | None = None) -> Array:
    """`column[rows]`, with `fill` where a row is -1 or its element is missing: Datashader's `where`.

    The column may hold strings or objects, and have more axes. `fill` is by default NaN, NaT, 0, "" or None.
    """
    source = column_of("column", column) if is_column(column) else column
    if isinstance(source, Column) and not is_number((source if source.labels is None else source.labels).dtype):
        with working_on(threads, rows) as call:
            wanted = download(call, _take_rows(call, rows, source.shape))
        return _look_up_on_host(wanted, source, fill)
    with working_on(threads, column if isinstance(column, list | tuple) else source, rows) as call:
        taken = call.take("column", source)
        return call.give(gather(call, _take_rows(call, rows, taken.shape), taken, fill))


def _take_rows(call: Call, rows: Array, column_shape: tuple[int, ...]) -> Buffer:
    """As int64, with -1 for a null."""
    if not column_shape:
        raise ValueError("column has shape (), but must have an axis of rows")
    wanted = blank_as(call, call.take("rows", rows), np.int64)
    if wanted.size and wanted.dtype.kind not in "iu":
        raise TypeError(f"rows has dtype {type_name(wanted.dtype)}, but must be an integer")
    for row in extremes(call, wanted).tolist():
        if not -1 <= row < column_shape[0]:
            raise IndexError(f"row {row} is outside the column, which has {column_shape[0]} rows")
    if wanted.dtype == np.int64 and wanted.missing is None and not wanted.chunks:
        return wanted
    wide = download(call, wanted).astype(np.int64)
    return upload(call, wide if wanted.missing is None else np.where(to_host(wanted.missing), -1, wide))


def gather(call: Call, rows: Buffer, column: Buffer, fill: Any = None) -> Buffer:
    """`lookup` of numbers, for int64 rows that are known to be in the column."""
    if len(column.shape) > 1:
        rows, column = _element_numbers(call, rows, column.shape[1:]), reshaped(column, None)
    if column.missing is not None:
        numbers = elements(call, rows)
        rows = call.take("rows", np.where(column.missing[numbers.clip(0)], -1, numbers))
    return _native.gather(call, rows, column, fill)


def _element_numbers(call: Call, rows: Buffer, row_shape: tuple[int, ...]) -> Buffer:
    """Where each element of these rows is in a flattened column. All are negative for a row of -1."""
    shape, width = rows.shape + row_shape, math.prod(row_shape)
    if 0 in shape:
        return call.empty(shape, np.int64)
    call.check_room("the result", math.prod(shape), 8)
    library = rows.place.library
    if library.holds(rows.owner) and (steps := library.arange(width, rows.owner)) is not None:
        return reshaped(call.take("rows", rows.owner.reshape(-1, 1) * width + steps), shape)
    return reshaped(upload(call, download(call, rows).reshape(-1, 1) * width + np.arange(width)), shape)


def labelled(call: Call, labels: NDArray[Any], ranks: Buffer, rows: Buffer, fill: Any) -> Array:
    """The categories that a result's ranks stand for, with `fill` where its row is -1."""
    numbers = np.where(download(call, rows) < 0, -1, download(call, ranks).astype(np.int64))
    if not is_number(labels.dtype):
        return _look_up_on_host(numbers, Column.of(labels), fill)
    return call.give(_native.gather(call, upload(call, numbers), upload(call, labels), fill))


def _look_up_on_host(rows: NDArray[Any], column: Column, fill: Any) -> NDArray[Any]:
    blank = _blank(fill, (column if column.labels is None else column.labels).dtype)
    is_found = rows >= 0
    found = rows[is_found]
    taken = dataclasses.replace(column, chunks=[column.take(found)], gpu=None).decoded().whole().astype(blank.dtype)
    if column.missing is not None:
        np.copyto(taken, blank, where=to_host(column.missing)[found])
    result = np.empty(rows.shape + column.shape[1:], blank.dtype)
    np.copyto(result, blank)
    result[is_found] = taken
    return result


def _blank(fill: Any, dtype: DType) -> NDArray[Any]:
    """`fill` as an array with no axes. Strings of a fixed width get wider to hold it."""
    if dtype.kind == "O":
        blank = np.empty((), object)
        blank[()] = fill
        return blank
    if dtype.kind in "fc" and fill is None:
        return np.array(np.nan, dtype)
    if fill is None:
        return np.zeros((), dtype)
    if dtype.kind in "UST" and not isinstance(fill, bytes if dtype.kind == "S" else str):
        raise ValueError(f"fill is {fill!r}, which {dtype} cannot hold")
    return np.array(fill, np.promote_types(dtype, np.array(fill).dtype) if dtype.kind in "US" else dtype)
