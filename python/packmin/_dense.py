"""Reductions and scans along an array's last axis."""

from typing import Any, Literal, overload

from . import _native
from ._dense_nulls import stand_in
from ._native import working_on
from ._types import Array

Result = tuple[Array, Array | None]


def reduce(
    matrix: Array,
    op: str = "min",
    n: int | None = None,
    columns: tuple[int, int] | None = None,
    *,
    nan: str = "skip",
    fill: Any = None,
    threads: int | None = None,
) -> Result:
    """The best value along the last axis, and its column; with `n`, the n best, along a new last axis.

    `columns` is a half-open range (begin, end); results still count columns from 0. Ties go to the lowest column, and
    an empty result has column -1 and `fill`. "sum" and "prod" give None for the columns.
    """
    with working_on(threads, matrix) as call:
        taken = call.take_values("matrix", matrix, op)
        if taken.missing is None and taken.labels is None:
            values, found = _native.reduce(call, taken, op, nan, fill, n, columns)
            return call.give(values), call.give(found)
        plain = stand_in(call, taken, op, nan, fill)
        return plain.give(*_native.reduce(call, plain.matrix, op, plain.nan, plain.fill, n, columns))


@overload
def scan(
    matrix: Array,
    op: str = ...,
    *,
    nan: str = ...,
    fill: Any = ...,
    carry: Result | None = ...,
    first_column: int = ...,
    return_total: Literal[False] = ...,
    threads: int | None = ...,
) -> Result: ...
@overload
def scan(
    matrix: Array,
    op: str = ...,
    *,
    nan: str = ...,
    fill: Any = ...,
    carry: Result | None = ...,
    first_column: int = ...,
    return_total: Literal[True],
    threads: int | None = ...,
) -> tuple[Array, Array | None, Result]: ...
def scan(
    matrix: Array,
    op: str = "min",
    *,
    nan: str = "skip",
    fill: Any = None,
    carry: Result | None = None,
    first_column: int = 0,
    return_total: bool = False,
    threads: int | None = None,
) -> Result | tuple[Array, Array | None, Result]:
    """The running best along the last axis and its column, or the running "sum" or "prod" and None.

    To scan in parts, give each its `first_column`, and as `carry` the total of the part before: the pair that
    `return_total` adds to the result.
    """
    with working_on(threads, matrix) as call:
        plain = stand_in(call, call.take_values("matrix", matrix, op), op, nan, fill, carry)
        values, columns, total_values, total_columns = _native.scan(
            call, plain.matrix, op, plain.nan, plain.fill, plain.carry, first_column, return_total
        )
        result = plain.give(values, columns)
        return (*result, plain.give(total_values, total_columns)) if total_values else result
