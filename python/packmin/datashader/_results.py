"""Finished tables, as the xarray objects that Datashader returns."""

from typing import Any

import numpy as np
import xarray

from .._arrays import Array, working_at
from ._partial import Partial, blank_where_empty
from ._plan import Job, Output


def as_xarray(job: Job, partial: Partial) -> Any:
    attrs = {"x_range": job.axes[0], "y_range": job.axes[1]}
    arrays = {}
    for name, output in job.outputs.items():
        categorizer, n = output.selector.categorizer, output.selector.n
        more: dict[Any, Any] = {} if categorizer is None else {categorizer.column: partial.categories[categorizer]}
        more |= {} if n is None else {"n": np.arange(n)}
        dims = [job.y, job.x, *more]
        arrays[name] = xarray.DataArray(_data(output, partial), job.centres | more, dims, attrs=attrs)
    return arrays[None] if None in arrays else xarray.Dataset(arrays, attrs=attrs)


def _data(output: Output, partial: Partial) -> Array:
    layer = partial.layers[output.selector]
    if layer.table is None:
        return layer.counts > 0 if output.gives == "any" else layer.counts.clip(0, 2**32 - 1).astype(np.uint32)
    if output.gives == "lookup":
        return layer.carried[output.lookup].copy()
    with working_at(layer.table._place) as call:
        values, rows = (part.array for part in layer.table._decode(call) if part)
    return rows if output.gives == "row" else blank_where_empty(values, rows)
