"""What a run of rows reduces to: a whole frame, or one partition."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from .. import Table, lookup, points
from .._types import Array, as_float64
from ._arrow import library_name
from ._categories import take_categories
from ._columns import Column, Frame
from ._core import count_points, gives_cupy, host_result, place_of, rows_of, to_device_of, to_host, words_of
from ._plan import Job, Selector


@dataclass(frozen=True)
class Layer:
    """One selector's counts; or its best values, their rows, and those rows' float64 elements in other columns."""

    values: Array  # None for rows alone
    rows: Array  # None for counts
    carried: dict[Any, Array]


@dataclass(frozen=True)
class PackedLayer:
    """A layer that has yet to merge. Its values and rows are still a table on the host, which merges far faster."""

    table: Table
    carried: dict[Any, Array]


def unpacked(layer: Layer | PackedLayer, **options: Any) -> Layer:
    return layer if isinstance(layer, Layer) else Layer(*host_result(layer.table, **options), layer.carried)


@dataclass(frozen=True)
class Partial:
    rows: int  # numbered from 0
    categories: dict[Any, list[Any]]
    layers: dict[Selector, Layer | PackedLayer]

    def __sizeof__(self) -> int:
        """Dask decides by it where to merge, and what to spill."""
        arrays = []
        for layer in self.layers.values():
            arrays += [layer.values, layer.rows] if isinstance(layer, Layer) else [words_of(layer.table)]
            arrays += layer.carried.values()
        return sum(array.nbytes for array in arrays if array is not None)


def reduce_frame(job: Job, frame: Frame, will_merge: bool, **options: Any) -> Partial:
    """Results stay on a GPU only as CuPy's arrays, the one kind of them that Datashader can shade, and only if
    they will not merge. `options` go to every call of Packmin."""
    x = frame.column(job.x.coordinate.name)
    y = frame.column(job.y.coordinate.name, x.rows)
    canvas: dict[str, Any] = {"x_range": job.x.range_for(x), "y_range": job.y.range_for(y), "out_of_range": "skip"}
    canvas |= {"x_axis": job.x.scale, "y_axis": job.y.scale}
    stays = gives_cupy(x.array) and not will_merge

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

    def look_up_all(rows: Array, names: set[Any]) -> dict[Any, Array]:
        return {name: look_up(rows, frame.numbers(name, x.rows)) for name in names}

    codes, categories = {}, {}
    layers: dict[Selector, Layer | PackedLayer] = {}
    for categorizer in {selector.categorizer for selector in job.selectors()} - {None}:
        codes[categorizer], categories[categorizer] = take_categories(frame, categorizer, x.rows)

    for selector, lookups in job.selectors().items():
        by = selector.categorizer
        given = _values_for(selector, frame, x.rows)
        columns = (x.array, y.array, None if given is None else given.array)
        settings: dict[str, Any] = {"category": codes.get(by)} | canvas | options
        count = None if by is None else len(categories[by])
        if selector.op == "count":
            layers[selector] = Layer(export(count_points(*columns, job.shape, categories=count, **settings)), None, {})
        elif will_merge:
            shape = job.shape if count is None else (*job.shape, count)
            table = Table(shape, None if given is None else given.dtype, selector.op, selector.n, place_of(x.array))
            table.add_points(*columns, **settings)
            rows = rows_of(table, **options) if lookups else None
            layers[selector] = PackedLayer(
                table if table.device == "cpu" else table.to("cpu"), look_up_all(rows, lookups)
            )
        else:
            values, rows = points(*columns, job.shape, op=selector.op, n=selector.n, categories=count, **settings)
            layers[selector] = Layer(export(values), export(rows), look_up_all(rows, lookups))
    return Partial(x.rows, categories, layers)


def _values_for(selector: Selector, frame: Frame, rows: int) -> Column | None:
    if selector.column is None:
        return None
    column = frame.numbers(selector.column, rows)
    if column.has_own_order and selector.op in ("min", "max"):
        raise ValueError(
            f"column {selector.column!r} is an ordered categorical whose order is not that of its numbers: "
            f"take the {selector.op} of its codes, or convert it to numbers"
        )
    return column
