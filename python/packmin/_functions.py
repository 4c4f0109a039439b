"""Whole keyed reductions in one call."""

from typing import Any

from ._batches import canvas_shape, take_points
from ._lookup import lookup as lookup  # pickles from release 1.0.0 look for it here
from ._native import by_index, by_pixel, select, working_on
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
        return select(call, by_index(call, index, valid, out_of_range, strategy), size, op, values, nan, n, fill)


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
    cells = canvas_shape(shape, category, categories)
    with working_on(threads, values, x, y) as call:
        canvas, xs, ys = take_points(call, x, y, cells, x_range, y_range, x_axis, y_axis)
        source = by_pixel(call, canvas, xs, ys, category, valid, out_of_range, strategy)
        return select(call, source, cells, op, values, nan, n, fill)
