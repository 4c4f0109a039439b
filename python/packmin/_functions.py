"""Whole keyed reductions in one call."""

from typing import Any

from ._batches import take_points
from ._lookup import lookup as lookup  # pickles from release 1.0.0 look for it here
from ._native import by_index, by_pixel, select, shape_of, working_on
from ._ranges import Range
from ._types import Array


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
    threads: int | None = None,
) -> tuple[Array | None, Array]:
    """The best value in each of `size` groups, and its row; with `n`, the n best, along a last axis.

    `values` has shape (rows,) or (rows, F), or is None for "first" and "last". Ties go to the lowest row. An empty
    group has row -1 and `fill`.
    """
    with working_on(threads, values, index) as call:
        batch = by_index(call, index, values, valid, out_of_range, strategy, op)
        return select(batch, size, op, nan, n, fill)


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
    threads: int | None = None,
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
    with working_on(threads, values, x, y) as call:
        canvas, xs, ys = take_points(call, x, y, cells, x_range, y_range, x_axis, y_axis)
        batch = by_pixel(call, canvas, xs, ys, values, category, valid, out_of_range, strategy, op)
        return select(batch, cells, op, nan, n, fill)
