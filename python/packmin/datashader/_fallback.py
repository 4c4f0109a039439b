"""Hands points that Packmin cannot reduce to Datashader, in a form that it reads rightly."""

import copy
from collections.abc import Mapping
from typing import Any

import datashader.core
import xarray
from datashader import reductions

from ._arrow import library_name
from ._columns import host_frame


def is_mapping(source: Any) -> bool:
    return isinstance(source, Mapping) and not isinstance(source, xarray.Dataset)


def is_dask(column: Any) -> bool:
    return hasattr(column, "to_delayed")


def their_points(canvas: Any, source: Any, x: Any, y: Any, agg: Any, geometry: Any) -> Any:
    if library_name(source) in ("polars", "pyarrow") and geometry is None:
        source = {name: source[name] for name in (x, y, *_names_in(agg))}
    if is_mapping(source) and not any(map(is_dask, source.values())):
        source = host_frame(source)

    # Over a falling range, Datashader would drop every point.
    ranges = {"x_range": canvas.x_range, "y_range": canvas.y_range}
    falling = {key: ends for key, ends in ranges.items() if ends and ends[0] > ends[1]}
    rising = copy.copy(canvas)
    vars(rising).update({key: ends[::-1] for key, ends in falling.items()})
    result = datashader.core.Canvas.points(rising, source, x, y, agg, geometry)
    if not falling:
        return result

    def flipped(array: Any) -> Any:
        steps = (slice(None, None, -1 if key in falling else 1) for key in ("y_range", "x_range"))
        return array[tuple(steps)].assign_attrs(falling)

    if isinstance(result, xarray.DataArray):
        return flipped(result)
    return xarray.Dataset({name: flipped(array) for name, array in result.items()}, attrs=result.attrs | falling)


def _names_in(agg: Any) -> list[Any]:
    if isinstance(agg, reductions.summary):
        return [name for part in agg.values for name in _names_in(part)]
    names = getattr(agg, "columns", [getattr(agg, "column", None)])
    return [name for name in names if name not in (None, reductions.SpecialColumn.RowIndex)]
