"""Finished reductions, and the xarray objects that Datashader returns for them."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import xarray

from .._types import Array, as_float64
from ._plan import Job, Output, Reduction

MOST_COUNT = 2**32 - 1


@dataclass(frozen=True)
class Layer:
    """One reduction's values. A selection may also have their rows, and those rows' elements in other columns."""

    values: Array  # None for rows alone
    rows: Array  # None if the values are already NaN, 0 or false where a pixel is empty
    carried: dict[Any, Array]  # float64


def as_xarray(job: Job, layers: dict[Reduction, Layer], categories: dict[Any, list[Any]]) -> Any:
    """xarray names dimensions by strings alone."""
    attrs = {"x_range": job.x.shown, "y_range": job.y.shown}
    x, y = str(job.x.coordinate.name), str(job.y.coordinate.name)
    arrays, seen = {}, set()
    for name, output in job.outputs.items():
        by, n = output.reduction.categorizer, output.reduction.n
        more: dict[str, Any] = {} if by is None else {str(by.column): categories[by]}
        more |= {} if n is None else {"n": np.arange(n)}
        coords = {x: job.x.centres, y: job.y.centres} | more
        data = _data(output, layers[output.reduction])
        arrays[name] = xarray.DataArray(data.copy() if output in seen else data, coords, [y, x, *more], attrs=attrs)
        seen.add(output)
    return arrays[None] if None in arrays else xarray.Dataset(arrays, attrs=attrs)


def _data(output: Output, layer: Layer) -> Array:
    if output.gives != "value":
        return layer.rows if output.gives == "row" else layer.carried[output.lookup]
    values = layer.rows if layer.values is None else layer.values
    if output.reduction.op in ("count", "any"):
        return values.clip(0, MOST_COUNT).astype(np.uint32) if values.dtype == np.int64 else values
    return as_float64(values) if layer.rows is None else np.where(layer.rows < 0, np.nan, as_float64(values))
