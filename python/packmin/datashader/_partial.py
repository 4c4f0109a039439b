"""What a run of rows reduces to: a whole frame, or one partition."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from .. import lookup, points
from .._types import Array, as_float64
from ._arrow import library_name
from ._categories import take_categories
from ._columns import Column, Frame
from ._core import count_points, gives_cupy, to_device_of, to_host
from ._plan import Job, Selector


@dataclass(frozen=True)
class Layer:
    """One selector's counts; or its best values, their rows, and those rows' float64 elements in other columns."""

    values: Array  # None for rows alone
    rows: Array  # None for counts
    carried: dict[Any, Array]


@dataclass(frozen=True)
class Partial:
    rows: int  # numbered from 0
    categories: dict[Any, list[Any]]
    layers: dict[Selector, Layer]

    def __sizeof__(self) -> int:
        """Dask decides by it where to merge, and what to spill."""
        layers = self.layers.values()
        arrays = (array for layer in layers for array in (layer.values, layer.rows, *layer.carried.values()))
        return sum(array.nbytes for array in arrays if array is not None)


def reduce_frame(job: Job, frame: Frame, on_host: bool, **options: Any) -> Partial:
    """Results stay on a GPU only as CuPy's arrays, the one kind of them that Datashader can shade. `options` go to
    every call of Packmin."""
    x = frame.column(job.x.coordinate.name)
    y = frame.column(job.y.coordinate.name, x.rows)
    canvas: dict[str, Any] = {"x_range": job.x.range_for(x), "y_range": job.y.range_for(y), "out_of_range": "skip"}
    canvas |= {"x_axis": job.x.scale, "y_axis": job.y.scale}
    stays = gives_cupy(x.array) and not on_host

    def export(array: Array) -> Array:
        if array is None or (stays and library_name(array) == "cupy"):
            return array
        array = to_host("a result", array)
        return to_device_of(x.array, array) if stays else array

    def look_up(rows: Array, column: Column) -> Array:
        found = as_float64(export(lookup(rows, column.array, **options)))
        if column.dtype.kind not in "biu":
            return found
        # An integer has no NaN, but only an empty slot or a missing element changes with the fill.
        return np.where(found == export(lookup(rows, column.array, 1, **options)), found, np.nan)

    codes, categories, layers = {}, {}, {}
    for categorizer in {selector.categorizer for selector in job.selectors()} - {None}:
        codes[categorizer], categories[categorizer] = take_categories(frame, categorizer, x.rows)

    for selector, lookups in job.selectors().items():
        by = selector.categorizer
        columns = (x.array, y.array, _values_for(selector, frame, x.rows), job.shape)
        settings: dict[str, Any] = {"category": codes.get(by), "categories": by and len(categories[by])}
        settings |= canvas | options
        if selector.op == "count":
            layers[selector] = Layer(export(count_points(*columns, **settings)), None, {})
            continue
        values, rows = points(*columns, op=selector.op, n=selector.n, **settings)
        carried = {name: look_up(rows, frame.numbers(name, x.rows)) for name in lookups}
        layers[selector] = Layer(export(values), export(rows), carried)
    return Partial(x.rows, categories, layers)


def _values_for(selector: Selector, frame: Frame, rows: int) -> Array | None:
    if selector.column is None:
        return None
    column = frame.numbers(selector.column, rows)
    if column.has_own_order and selector.op in ("min", "max"):
        raise ValueError(
            f"column {selector.column!r} is an ordered categorical whose order is not that of its numbers: "
            f"take the {selector.op} of its codes, or convert it to numbers"
        )
    return column.array
