"""Each row's category, as Datashader's categorizers define it."""

import copy
from typing import Any

import numpy as np
import pandas
from datashader import reductions
from numpy.typing import NDArray

from .._types import Array
from ._arrow import library_name, without_arrow
from ._columns import Column, Frame, take_column, with_rows
from ._core import to_device_of, to_host


def take_categories(frame: Frame, categorizer: Any, rows: int) -> tuple[Array, list[Any]]:
    """Each row's code, and the categories. A row with no category has a negative or a missing code."""
    name = categorizer.column
    if type(categorizer) is not reductions.category_codes:
        codes_of = _remainders if type(categorizer) is reductions.category_modulo else _bins
        return codes_of(frame.column(name, rows), categorizer), list(range(categorizer.modulo))
    column = without_arrow(name, frame.source[name])
    column = getattr(column, "cat", column)
    if not hasattr(column, "codes"):
        raise ValueError(f"column {name!r} must be categorical; for integer codes, use category_modulo")
    labels = column.categories.to_pandas() if hasattr(column.categories, "to_pandas") else column.categories
    return with_rows(name, take_column(name, column.codes), rows).array, list(np.array(labels))


def _remainders(column: Column, categorizer: Any) -> Array:
    modulo = int(categorizer.modulo)
    if modulo < 1:
        raise ValueError(f"category_modulo has the modulo {modulo}, but it must be 1 or more")
    shift = -int(categorizer.offset) % modulo
    has_room = column.dtype.kind in "iu" and 2 * modulo <= np.iinfo(column.dtype).max
    # JAX would narrow int64, and NumPy's masked arrays would turn uint64 into floats.
    if has_room and (type(column.array) is np.ndarray or library_name(column.array) in ("cupy", "torch", "cudf")):
        return (column.array % modulo + shift) % modulo

    array = to_host(f"column {categorizer.column!r}", column.array)
    values, missing = np.ma.getdata(array), np.ma.getmaskarray(array)
    if values.dtype.kind == "f":  # as pandas holds integers with gaps
        missing = missing | np.isnan(values)
        values = np.where(missing, 0, values).astype(np.float64)
    if values.dtype.kind not in "biuf" or not (np.isfinite(values) & (np.trunc(values) == values)).all():
        raise TypeError(f"column {categorizer.column!r} has dtype {array.dtype}, but must be an integer")
    wide = values if values.dtype.itemsize == 8 else values.astype(np.int64)
    return to_device_of(column.array, np.where(missing, -1, ((wide % modulo).astype(np.int64) + shift) % modulo))


def _bins(column: Column, categorizer: Any) -> Array:
    """Datashader would subtract in the column's own type, and wrap. So it gets each row's place along the bins, and
    only applies its rules for the ends."""
    array = to_host(f"column {categorizer.column!r}", column.array)
    places = np.clip(_less(np.ma.getdata(array), categorizer.bin0) / categorizer.binsize, -1, categorizer.nbins)
    unit_bins = copy.copy(categorizer)
    unit_bins.bin0, unit_bins.binsize = 0, 1
    frame = pandas.DataFrame({categorizer.column: np.where(np.ma.getmaskarray(array), np.nan, places)})
    return to_device_of(column.array, unit_bins.apply(frame, False))


def _less(values: NDArray[Any], lower: Any) -> Any:
    if values.dtype.kind in "iu" and values.dtype.itemsize == 8 and isinstance(lower, int | np.integer):
        return (values.astype(np.longdouble) - np.longdouble(lower)).astype(np.float64)  # it has 64 bits or more
    is_narrow = values.dtype.kind in "biu" or values.dtype == np.float16
    return (values.astype(np.float64) if is_narrow else values) - lower
