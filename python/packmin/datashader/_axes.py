"""A canvas's axes, over numbers or times: their ranges, and the centres of their pixels."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from fractions import Fraction
from numbers import Integral
from typing import Any

import datashader.core
import numpy as np
import pandas

from .._ranges import Exact, Range, column_ends, range_around, unit_ratio
from .._types import DType
from ._columns import Column

SCALES = {datashader.core.LinearAxis: "linear", datashader.core.LogAxis: "log"}


@dataclass(frozen=True)
class Coordinate:
    """The column along an axis, as the whole frame declares it. A partition's may have another dtype."""

    name: Any
    dtype: DType
    zone: Any

    def ends_of(self, column: Column) -> list[Exact]:
        """A partition's least and greatest, in the frame's unit."""
        ratio = self.ratio_to(column)
        return [end if ratio == 1 else Fraction(end) / ratio for end in column_ends(column.array)]

    def ratio_to(self, column: Column) -> Fraction:
        """How many of a partition's units make one of the frame's."""
        if self.dtype.kind not in "mM" and column.dtype.kind not in "mM":
            return Fraction(1)
        if self.dtype.kind == column.dtype.kind and (self.zone is None) == (column.zone is None):
            return unit_ratio(self.dtype, column.dtype)
        if not column_ends(column.array):
            return Fraction(1)
        ours, theirs = (f"{part.dtype} in {part.zone}" if part.zone else part.dtype for part in (self, column))
        raise TypeError(f"column {self.name!r} has dtype {ours}, but in one partition {theirs}")


@dataclass(frozen=True)
class Axis:
    coordinate: Coordinate
    scale: str
    ends: tuple[Exact, Exact]
    shown: tuple[Any, Any]  # the range, as the result's attrs give it
    centres: Any

    def range_for(self, column: Column) -> Range:
        ratio = self.coordinate.ratio_to(column)
        lo, hi = (float(Fraction(end) * ratio) for end in self.ends)
        return lo, hi


def own_axis(coordinate: Coordinate, theirs: Any, pixels: int, found: Sequence[Exact]) -> Axis:
    """The axis whose range just holds the numbers that were found in its column."""
    return axis_over(coordinate, theirs, pixels, range_around(found, SCALES[type(theirs)]), None)


def axis_over(coordinate: Coordinate, theirs: Any, pixels: int, ends: tuple[Exact, Exact], given: Any) -> Axis:
    """`theirs` is Datashader's axis, and `given` is the range in the user's terms."""
    theirs.validate(ends)
    if not 0 < abs(float(ends[1]) - float(ends[0])) < math.inf:
        what = f"the range of column {coordinate.name!r} is {given or ends}"
        raise ValueError(f"{what}, but its width must be above 0 and must not overflow float64")

    def centres_of(lo: Any, hi: Any) -> Any:
        rising = theirs.compute_index(theirs.compute_scale_and_translate((min(lo, hi), max(lo, hi)), pixels), pixels)
        return rising if lo < hi else rising[::-1]

    scale = SCALES[type(theirs)]
    if coordinate.dtype.kind in "mM":
        shown, centres = _as_times(coordinate, ends, pixels, centres_of if scale == "log" else None)
        return Axis(coordinate, scale, ends, given or shown, centres)
    # Datashader subtracts integer ends exactly, and its centres depend on that.
    shown = given or ends
    lo, hi = (int(end) if isinstance(end, Integral) and abs(int(end)) < 2**63 else float(end) for end in shown)
    return Axis(coordinate, scale, ends, shown, centres_of(lo, hi))


def _as_times(
    coordinate: Coordinate, ends: tuple[Exact, Exact], pixels: int, log_centres: Callable[[float, float], Any] | None
) -> tuple[tuple[Any, Any], Any]:
    """The ends and the centres, in the finest unit that holds them: a pixel may be less than the column's unit."""
    for unit in ("ns", "us", "ms", "s"):
        dtype = np.dtype(f"{coordinate.dtype.kind}8[{unit}]")
        lo, hi = (round(Fraction(end) * unit_ratio(coordinate.dtype, dtype)) for end in ends)
        if max(abs(lo), abs(hi)) < 2**63:
            break
    else:
        raise ValueError(f"the range of column {coordinate.name!r} reaches past 2^63 seconds, the last of all times")
    if log_centres:
        counts = np.rint(log_centres(float(lo), float(hi))).tolist()
    else:
        counts = [lo + (2 * pixel + 1) * (hi - lo) // (2 * pixels) for pixel in range(pixels)]
    first, last = np.array([lo, hi]).view(dtype)
    centres = np.array(counts, np.int64).view(dtype)
    zone = coordinate.zone
    return (first, last), centres if zone is None else pandas.DatetimeIndex(centres, tz="UTC").tz_convert(zone)
