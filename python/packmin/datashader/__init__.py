"""A Datashader canvas whose points are reduced by Packmin."""

import contextlib
import functools
import math
from collections.abc import Callable
from typing import Any

import datashader
import datashader.core
import xarray

from .._ranges import Exact, given_range
from ._axes import SCALES, Axis, Coordinate, axis_over, own_axis
from ._columns import Frame
from ._fallback import is_dask, is_mapping, their_points
from ._one_shot import reduce_frame
from ._plan import Job, Output, Unsupported, columns_of, outputs_of
from ._results import as_xarray

__all__ = ["Canvas", "install"]

_Base = datashader.core.Canvas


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
        """As Datashader's. `source` is a pandas, Polars, Arrow or Dask frame, or any frame or mapping of arrays. For a
        Dask source, `compute=False` returns a `dask.delayed` result."""
        try:
            outputs = self._outputs(source, x, y, agg, geometry)
        except Unsupported as error:
            self._refuse_if_strict(str(error))
            if not compute:
                raise NotImplementedError(f"Packmin does not handle {error}, and Datashader cannot delay it") from None
            return their_points(self, source, x, y, agg, geometry)

        self.validate_size(self.plot_width, self.plot_height)
        if not is_dask(source[x]):
            if not compute:
                raise ValueError("compute=False needs a Dask source")
            frame = Frame(source)
            coordinates = [Coordinate(name, frame.column(name).dtype, frame.column(name).zone) for name in (x, y)]
            job = self._job(coordinates, outputs, lambda wanted: [c.ends_of(frame.column(c.name)) for c in wanted])
            return as_xarray(job, *reduce_frame(job, frame))

        from . import _dask

        coordinates = [_dask.coordinate_of(source, name) for name in (x, y)]
        job = self._job(coordinates, outputs, functools.partial(_dask.ends_of, source))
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
            is_mapping(source) or hasattr(source, "columns")
        ):
            raise Unsupported(f"a source of type {type(source).__name__}")
        for axis, ends in ((self.x_axis, self.x_range), (self.y_axis, self.y_range)):
            if type(axis) not in SCALES:
                raise Unsupported(f"an axis of type {type(axis).__name__}")
            with contextlib.suppress(OverflowError, TypeError, ValueError):  # times, or what is refused later
                lo, hi = map(float, ends)
                if lo == hi or not (math.isfinite(lo) and math.isfinite(hi)):
                    raise Unsupported(f"the range {ends}, which is not finite or has no width")
        return outputs_of(datashader.count() if agg is None else agg)

    def _job(
        self,
        coordinates: list[Coordinate],
        outputs: dict[str | None, Output],
        ends_of: Callable[[list[Coordinate]], list[list[Exact]]],
    ) -> Job:
        """Ranges that are given are checked before any data is read to find the others."""
        x, y = coordinates
        sides = {"x": (x, self.x_axis, self.plot_width), "y": (y, self.y_axis, self.plot_height)}
        axes: dict[str, Axis] = {}
        for key, coordinate, given in (("x", x, self.x_range), ("y", y, self.y_range)):
            if given:
                ends = given_range(f"{key}_range", given, coordinate.dtype, coordinate.zone)
                axes[key] = axis_over(*sides[key], ends, given)
        if unknown := [key for key in sides if key not in axes]:
            for key, found in zip(unknown, ends_of([sides[key][0] for key in unknown]), strict=True):
                axes[key] = own_axis(*sides[key], found)
        return Job(axes["x"], axes["y"], (self.plot_height, self.plot_width), outputs)


class _StrictCanvas(Canvas):
    strict = True


def install(*, strict: bool = False) -> None:
    """Makes `datashader.Canvas`, which HoloViews and hvPlot use, Packmin's. The original stays in `datashader.core`."""
    datashader.Canvas = _StrictCanvas if strict else Canvas
