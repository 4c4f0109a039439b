"""Merges what two neighbouring runs of rows reduced to, in host memory."""

import functools
import math
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .. import Table, scatter
from ._core import rows_of, words_of
from ._partial import PackedLayer, Partial, unpacked
from ._plan import Reduction
from ._planes import added
from ._results import Layer


def merge(left: Partial, right: Partial, threads: int) -> Partial:
    """The rows of `right` follow those of `left`. Neither is changed, as Dask may need them again."""
    categories = {key: list(dict.fromkeys(labels + right.categories[key])) for key, labels in left.categories.items()}
    left, right = with_categories(left, categories), with_categories(right, categories)
    if not (left.rows and right.rows):
        return left if left.rows else right
    layers: dict[Reduction, Layer | PackedLayer] = {}
    for key, ours in left.layers.items():
        theirs = right.layers[key]
        if isinstance(ours, PackedLayer) and isinstance(theirs, PackedLayer) and ours.table.dtype == theirs.table.dtype:
            layers[key] = _merge_tables(ours, theirs, left.rows, threads)
        else:
            layers[key] = _merge_layers(key, unpacked(ours, threads), unpacked(theirs, threads), left.rows, threads)
    sums = {key: added(ours, right.sums[key]) for key, ours in left.sums.items()}
    return Partial(left.rows + right.rows, categories, layers, sums)


def _merge_tables(left: PackedLayer, right: PackedLayer, offset: int, threads: int) -> PackedLayer:
    table = left.table.to("cpu")
    table.merge(right.table, offset, threads=threads)
    if not left.carried:
        return PackedLayer(table, {})
    from_right = rows_of(table, threads) >= offset
    if table.n is None:
        return PackedLayer(
            table, {name: np.where(from_right, right.carried[name], ours) for name, ours in left.carried.items()}
        )
    # A merge keeps each side's order, so a cell's k-th row from one side is that side's k-th.
    places = np.where(from_right, table.n + from_right.cumsum(-1), (~from_right).cumsum(-1)) - 1
    both = {name: np.concatenate([ours, right.carried[name]], -1) for name, ours in left.carried.items()}
    return PackedLayer(table, {name: np.take_along_axis(array, places, -1) for name, array in both.items()})


def _merge_layers(selector: Reduction, left: Layer, right: Layer, offset: int, threads: int) -> Layer:
    """Sides whose dtypes may differ. Their slots are reduced as rows, in an order that breaks ties as their own rows
    would."""
    n = selector.n or 1
    cells, step = math.prod(left.rows.shape) // n, -1 if selector.op == "last" else 1

    def slots(ours: NDArray[Any], theirs: NDArray[Any]) -> NDArray[Any]:
        sides = [side.reshape(cells, n)[:, ::step] for side in (ours, theirs)]
        return np.concatenate(sides, dtype=_common_dtype(ours, theirs)).reshape(-1)

    rows = slots(left.rows, right.rows)
    valid = rows >= 0
    rows[cells * n :] += offset
    values = None if left.values is None else slots(left.values, right.values)
    keys = _keys_of(values) if values is not None and selector.op in ("min", "max") else None
    index = np.tile(np.arange(cells, dtype=np.min_scalar_type(cells)).repeat(n), 2)
    best = scatter(index, keys, cells, selector.op, selector.n, valid=valid, threads=threads)[1].reshape(
        left.rows.shape
    )
    empty = best < 0

    def best_of(array: NDArray[Any], blank: Any) -> NDArray[Any]:
        taken: NDArray[Any] = array.take(best)
        np.putmask(taken, empty, blank)
        return taken

    carried = {name: best_of(slots(ours, right.carried[name]), np.nan) for name, ours in left.carried.items()}
    return Layer(None if values is None else values.take(best), best_of(rows, -1), carried)


def _common_dtype(ours: NDArray[Any], theirs: NDArray[Any]) -> Any:
    """One that holds both sides exactly. Linux's long double holds every float64, int64 and uint64."""
    common = np.result_type(ours, theirs)
    integers = [side for side in (ours, theirs) if side.dtype.kind in "iu" and side.size]
    if common == np.float64 and any(max(-int(side.min()), int(side.max())) > 2**53 for side in integers):
        return np.longdouble
    return common


def _keys_of(values: NDArray[Any]) -> NDArray[Any]:
    """Packmin has no long double, but ranks have the same order."""
    return np.unique(values, return_inverse=True)[1] if values.dtype == np.longdouble else values


def with_categories(partial: Partial, categories: dict[Any, list[Any]]) -> Partial:
    """The same results, along category axes that hold all of its own categories, in any order."""
    layers, sums = dict(partial.layers), dict(partial.sums)
    for categorizer, new in categories.items():
        if partial.categories[categorizer] == new:
            continue
        places = {label: place for place, label in enumerate(new)}
        spread = functools.partial(_spread, [places[label] for label in partial.categories[categorizer]], len(new))
        for selector, layer in partial.layers.items():
            if selector.categorizer == categorizer:
                layers[selector] = _spread_layer(layer, spread)
        for summed, planes in partial.sums.items():
            if summed.categorizer == categorizer:
                sums[summed] = {key: spread(plane, 0) for key, plane in planes.items()}
    return Partial(partial.rows, categories, layers, sums)


def _spread(places: list[int], count: int, array: NDArray[Any], blank: Any) -> NDArray[Any]:
    wider = np.full((*array.shape[:2], count, *array.shape[3:]), blank, array.dtype)
    wider[:, :, places] = array
    return wider


def _spread_layer(layer: Layer | PackedLayer, spread: Callable[[Any, Any], Any]) -> Layer | PackedLayer:
    carried = {name: spread(array, np.nan) for name, array in layer.carried.items()}
    if isinstance(layer, PackedLayer):
        old, words = layer.table, spread(words_of(layer.table), 2**64 - 1)
        table = Table.from_words(words, old.dtype, old.op, old.n, wide=old._description.wide, next_row=old.next_row)
        return PackedLayer(table, carried)
    return Layer(None if layer.values is None else spread(layer.values, 0), spread(layer.rows, -1), carried)
