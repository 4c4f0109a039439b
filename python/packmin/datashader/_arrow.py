"""Columns of Polars and Arrow, in the forms that the canvas and Datashader take."""

import sys
from typing import Any

import numpy as np
import pandas

from .._columns import Column, to_host
from .._sources import column_of


def library_name(data: Any) -> str:
    return type(data).__module__.partition(".")[0]


def without_arrow(name: Any, data: Any) -> Any:
    """A dictionary becomes a pandas Categorical, and text an array of objects. Numbers stay where they are, in a
    column that Packmin's functions take."""
    dtype = getattr(data, "dtype", None)
    if library_name(data) not in ("polars", "pyarrow") and not isinstance(dtype, pandas.ArrowDtype):
        return data
    column = column_of(f"column {name!r}", data)
    if column.labels is None:
        return column.on_host() if column.dtype == object else column
    categorical = _categorical(column)
    if library_name(data) == "polars" and isinstance(dtype, sys.modules["polars"].Categorical):
        present = categorical.remove_unused_categories()  # its dictionary is shared with unrelated columns
        return present.reorder_categories(sorted(present.categories))
    return categorical


def _categorical(column: Column) -> Any:
    """A dictionary may repeat a label, or hold NaN."""
    places, labels = pandas.factorize(column.labels)
    codes = np.append(places, -1).take(column.on_host(), mode="clip")
    if column.missing is not None:
        codes[to_host(column.missing)] = -1
    return pandas.Categorical.from_codes(codes, labels, ordered=column.is_ordered)
