"""Finished layers, as the xarray objects that Datashader returns."""

from typing import Any

import numpy as np
import xarray

from .._types import Array, as_float64
from ._partial import Layer, Partial, unpacked
from ._plan import Job, Output


def as_xarray(job: Job, partial: Partial, **options: Any) -> Any:
    """xarray names dimensions by strings alone."""
    attrs = {"x_range": job.x.shown, "y_range": job.y.shown}
    x, y = str(job.x.coordinate.name), str(job.y.coordinate.name)
    layers = {selector: unpacked(layer, **options) for selector, layer in partial.layers.items()}
    arrays = {}
    for name, output in job.outputs.items():
        by, n = output.selector.categorizer, output.selector.n
        more: dict[str, Any] = {} if by is None else {str(by.column): partial.categories[by]}
        more |= {} if n is None else {"n": np.arange(n)}
        coords = {x: job.x.centres, y: job.y.centres} | more
        arrays[name] = xarray.DataArray(_data(output, layers[output.selector]), coords, [y, x, *more], attrs=attrs)
    return arrays[None] if None in arrays else xarray.Dataset(arrays, attrs=attrs)


def _data(output: Output, layer: Layer) -> Array:
    values = layer.rows if layer.values is None else layer.values
    if layer.rows is None:
        return values > 0 if output.gives == "any" else values.clip(0, 2**32 - 1).astype(np.uint32)
    if output.gives == "value":
        return np.where(layer.rows < 0, np.nan, as_float64(values))
    return (layer.rows if output.gives == "row" else layer.carried[output.lookup]).copy()
