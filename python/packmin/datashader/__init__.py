"""A Datashader canvas whose points are reduced by Packmin."""

import functools
import math
from collections.abc import Callable, Mapping
from typing import Any

import datashader
import datashader.core
import xarray

from .._ranges import column_ends, range_around
from ._columns import host_frame
from ._partial import reduce_frame
from ._plan import Job, Output, Unsupported, columns_of, outputs_of
from ._results import as_xarray

__all__ = ["Canvas", "install"]

_Base = datashader.core.Canvas
_SCALES = {datashader.core.LinearAxis: "linear", datashader.core.LogAxis: "log"}


def _left_to_datashader(method: Callable[..., Any]) -> Callable[..., Any]:
    @functools.wraps(method)
    def unless_strict(self: "Canvas", *arguments: Any, **options: Any) -> Any:
        self._refuse_if_strict(f"Canvas.{method.__name__}")
        return method(self, *arguments, **options)

    return unless_strict


class Canvas(_Base):  # type: ignore[misc, valid-type]
    """Takes the arguments of `datashader.Canvas`. What Packmin cannot do goes to Datashader, or with `strict=True`
    raises NotImplementedError."""

    strict = False

    def __init__(self, *arguments: Any, strict: bool | None = None, **options: Any) -> None:
        super().__init__(*arguments, **options)
        self.strict = self.strict if strict is None else strict

    def points(
        self, source: Any, x: Any = None, y: Any = None, agg: Any = None, geometry: Any = None, *, compute: bool = True
    ) -> Any:
        """As Datashader's. `source` is a pandas or Dask frame, or any frame or mapping of arrays. For a Dask source,
        `compute=False` returns a `dask.delayed` result."""
        try:
            outputs = self._outputs(source, x, y, agg, geometry)
        except Unsupported as error:
            self._refuse_if_strict(str(error))
            if not compute:
                raise NotImplementedError(f"Packmin does not handle {error}, and Datashader cannot delay it") from None
            plain = _is_mapping(source) and not any(map(_is_dask, source.values()))
            return super().points(host_frame(source) if plain else source, x, y, agg, geometry)

        self.validate()
        if not _is_dask(source[x]):
            if not compute:
                raise ValueError("compute=False needs a Dask source")
            job = self._job(x, y, outputs, lambda names: [column_ends(source[name]) for name in names])
            return as_xarray(job, reduce_frame(job, source, on_host=False))

        from . import _dask

        job = self._job(x, y, outputs, functools.partial(_dask.ends_of, source))
        result = _dask.reduce_in_tree(job, source, columns_of(job))
        return result.compute() if compute else result

    area = _left_to_datashader(_Base.area)
    line = _left_to_datashader(_Base.line)
    polygons = _left_to_datashader(_Base.polygons)
    quadmesh = _left_to_datashader(_Base.quadmesh)
    raster = _left_to_datashader(_Base.raster)
    trimesh = _left_to_datashader(_Base.trimesh)

    def _refuse_if_strict(self, what: str) -> None:
        if self.strict:
            raise NotImplementedError(f"Packmin does not handle {what}, and the canvas is strict") from None

    def _outputs(self, source: Any, x: Any, y: Any, agg: Any, geometry: Any) -> dict[str | None, Output]:
        datashader.core.validate_xy_or_geometry("Point", x, y, geometry)
        if geometry is not None:
            raise Unsupported("a geometry column")
        if isinstance(source, xarray.Dataset | xarray.DataArray) or not (
            _is_mapping(source) or hasattr(source, "columns")
        ):
            raise Unsupported(f"a source of type {type(source).__name__}")
        for axis, ends in ((self.x_axis, self.x_range), (self.y_axis, self.y_range)):
            if type(axis) not in _SCALES:
                raise Unsupported(f"an axis of type {type(axis).__name__}")
            if ends and not -math.inf < float(ends[0]) < float(ends[1]) < math.inf:
                raise Unsupported(f"the range {ends}, which is not finite and rising")
        return outputs_of(datashader.count() if agg is None else agg)

    def _job(
        self, x: Any, y: Any, outputs: dict[str | None, Output], ends_of: Callable[[list[Any]], list[list[float]]]
    ) -> Job:
        unknown = [name for name, given in ((x, self.x_range), (y, self.y_range)) if not given]
        found = dict(zip(unknown, map(range_around, ends_of(unknown)), strict=True)) if unknown else {}
        x_range, y_range = self.x_range or found[x], self.y_range or found[y]
        self.validate_ranges(x_range, y_range)
        centres = {
            name: axis.compute_index(axis.compute_scale_and_translate(ends, pixels), pixels)
            for name, axis, ends, pixels in (
                (x, self.x_axis, x_range, self.plot_width),
                (y, self.y_axis, y_range, self.plot_height),
            )
        }
        axes = (x_range, y_range, _SCALES[type(self.x_axis)], _SCALES[type(self.y_axis)])
        return Job(x, y, (self.plot_height, self.plot_width), axes, centres, outputs)


class _StrictCanvas(Canvas):
    strict = True


def install(*, strict: bool = False) -> None:
    """Makes `datashader.Canvas`, which HoloViews and hvPlot use, Packmin's. The original stays in `datashader.core`."""
    datashader.Canvas = _StrictCanvas if strict else Canvas


def _is_mapping(source: Any) -> bool:
    return isinstance(source, Mapping) and not isinstance(source, xarray.Dataset)


def _is_dask(column: Any) -> bool:
    return hasattr(column, "to_delayed")
