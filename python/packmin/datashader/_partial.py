"""What a run of rows reduces to, and how two neighbouring runs merge."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from .._arrays import Array, Buffer, Call, place_of, working_at
from .._batches import canvas_of, points_batch
from .._functions import gather
from .._libraries import CUPY
from .._table import Table
from .._types import as_float64
from ._columns import take_categories, take_numbers
from ._plan import Job, Selector


@dataclass(frozen=True)
class Layer:
    """One selector's counts, or its table and the float64 elements that the table's rows have in other columns."""

    counts: Array
    table: Table | None
    carried: dict[Any, Array]


@dataclass(frozen=True)
class Partial:
    rows: int  # numbered from 0
    categories: dict[Any, list[Any]]
    layers: dict[Selector, Layer]

    def __sizeof__(self) -> int:
        """Dask decides by it where to merge, and what to spill."""
        sizes = (
            array.nbytes
            for layer in self.layers.values()
            for array in (layer.table._words if layer.table else layer.counts, *layer.carried.values())
        )
        return sum(sizes)


def reduce_frame(job: Job, frame: Any, on_host: bool) -> Partial:
    """Results stay on a GPU only as CuPy's arrays, the one kind of them that Datashader can shade."""
    with working_at(place_of(frame[job.x])) as call:
        stays = call.place.gpu is None or (call.place.library is CUPY and not on_host)

        def export(buffer: Buffer) -> Array:
            return buffer.array if stays else call.download(buffer)

        x = take_numbers(call, frame, job.x)
        y = take_numbers(call, frame, job.y, x.size)
        codes, categories, layers = {}, {}, {}
        for categorizer in {selector.categorizer for selector in job.selectors()} - {None}:
            codes[categorizer], categories[categorizer] = take_categories(call, frame, categorizer, x.size)

        for selector, lookups in job.selectors().items():
            category = codes.get(selector.categorizer)
            shape = job.shape + ((len(categories[selector.categorizer]),) if category else ())
            values = None if selector.column is None else take_numbers(call, frame, selector.column, x.size)
            batch = points_batch(call, canvas_of(shape, *job.axes), x, y, values, category, None, "skip")
            if selector.op == "count":
                layers[selector] = Layer(export(batch.count_points(call, shape)), None, {})
                continue
            table = Table(shape, values.dtype if values else None, selector.op, selector.n, call.place)
            table._offer(call, batch, None, "auto")
            carried = {}
            if lookups:
                rows = table._decode(call)[1]
                for name in lookups:
                    found = export(_look_up(call, rows, take_numbers(call, frame, name, x.size)))
                    carried[name] = blank_where_empty(found, export(rows))
            layers[selector] = Layer(None, _as_words(table, export(call.use(table._words))), carried)
    return Partial(x.size, categories, layers)


def blank_where_empty(values: Array, rows: Array) -> Array:
    return np.where(rows < 0, np.nan, as_float64(values))


def _look_up(call: Call, rows: Buffer, column: Buffer) -> Buffer:
    if column.missing is not None:  # an integer has no NaN to stand for it
        column = call.upload(np.where(column.missing, np.nan, as_float64(column.array)))
    return gather(call, rows, column)


def _as_words(model: Table, words: Array) -> Table:
    wide = model._description.wide
    table = Table.from_words(words, model.dtype, model.op, model.n, wide=wide, next_row=model.next_row)
    table._has_unknown_rows = False
    return table


def merge(left: Partial, right: Partial) -> Partial:
    """The rows of `right` follow those of `left`. Neither is changed, as Dask may need them again."""
    categories = {key: list(dict.fromkeys(labels + right.categories[key])) for key, labels in left.categories.items()}
    left, right = with_categories(left, categories), with_categories(right, categories)
    if not (left.rows and right.rows):  # an empty partition's dtypes need not be the others'
        return left if left.rows else right
    layers = {key: _merge_layers(layer, right.layers[key], left.rows) for key, layer in left.layers.items()}
    return Partial(left.rows + right.rows, categories, layers)


def _merge_layers(left: Layer, right: Layer, offset: int) -> Layer:
    if left.table is None or right.table is None:
        return Layer(left.counts + right.counts, None, {})
    table = left.table.to("cpu")
    table.merge(right.table, offset)
    if not left.carried:
        return Layer(None, table, {})

    # A merge keeps each side's order, so a cell's k-th row from one side is that side's k-th.
    rows = table.result()[1]
    n = table.n or 1
    from_right = rows.reshape(-1, n) >= offset
    place = np.where(from_right, n + from_right.cumsum(axis=1), (~from_right).cumsum(axis=1)) - 1
    carried = {}
    for name, ours in left.carried.items():
        both = np.concatenate([ours.reshape(-1, n), right.carried[name].reshape(-1, n)], axis=1)
        carried[name] = np.take_along_axis(both, place, axis=1).reshape(rows.shape)
    return Layer(None, table, carried)


def with_categories(partial: Partial, categories: dict[Any, list[Any]]) -> Partial:
    """The same results, along category axes that hold all of its own categories, in any order."""
    layers = dict(partial.layers)
    for selector, layer in partial.layers.items():
        old, new = partial.categories.get(selector.categorizer, []), categories.get(selector.categorizer, [])
        if old != new:
            places = {label: place for place, label in enumerate(new)}
            layers[selector] = _spread_layer(layer, [places[label] for label in old], len(new))
    return Partial(partial.rows, categories, layers)


def _spread_layer(layer: Layer, places: list[int], count: int) -> Layer:
    def spread(array: Array, blank: Any) -> Array:
        wider = np.full((*array.shape[:2], count, *array.shape[3:]), blank, array.dtype)
        wider[:, :, places] = array
        return wider

    if layer.table is None:
        return Layer(spread(layer.counts, 0), None, {})
    carried = {name: spread(array, np.nan) for name, array in layer.carried.items()}
    return Layer(None, _as_words(layer.table, spread(layer.table.words, 2**64 - 1)), carried)
