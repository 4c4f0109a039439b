"""Columns of Polars and Arrow, as those of NumPy and pandas, with every value and null kept."""

import sys
from typing import Any

import numpy as np
import pandas


def library_name(data: Any) -> str:
    return type(data).__module__.partition(".")[0]


def without_arrow(column: Any) -> Any:
    """A dictionary becomes a pandas Categorical, and any other column of those libraries an array."""
    if isinstance(getattr(column, "dtype", None), pandas.ArrowDtype):
        column = sys.modules["pyarrow"].array(column)
    if (polars := sys.modules.get("polars")) and isinstance(column, polars.Series):
        if isinstance(column.dtype, polars.Enum | polars.Categorical):
            return _polars_categories(polars, column)
        return _masked(column.drop_nulls(), column.is_null()) if column.null_count() else np.asarray(column)
    if library_name(column) == "pyarrow":
        if hasattr(column.type, "index_type"):
            return _arrow_categories(column)
        return _masked(column.drop_null(), column.is_null()) if column.null_count else np.asarray(column)
    return column


def _masked(present: Any, missing: Any) -> Any:
    """Both libraries would round integers to make room for NaN, so only the rows that are present go to NumPy."""
    present, missing = np.asarray(present), np.asarray(missing)
    elements = np.zeros(len(missing), float if present.dtype == object and not present.size else present.dtype)
    elements[~missing] = present
    return np.ma.MaskedArray(elements, missing)


def _polars_categories(polars: Any, column: Any) -> Any:
    if isinstance(column.dtype, polars.Categorical):  # its codes are shared with unrelated columns
        column = column.cast(polars.Enum(sorted(column.unique().drop_nulls())))
    codes = column.to_physical().cast(polars.Int64).fill_null(-1).to_numpy()
    return pandas.Categorical.from_codes(codes, column.dtype.categories.to_list())


def _arrow_categories(column: Any) -> Any:
    """Each chunk has its own dictionary, which may repeat a label or hold a null."""
    places: dict[Any, int] = {}
    codes = [np.empty(0, np.int32)]
    for chunk in getattr(column, "chunks", [column]):
        labels = chunk.dictionary.to_pylist()
        ours = [-1 if pandas.isna(label) else places.setdefault(label, len(places)) for label in labels]
        codes.append(np.array([*ours, -1], np.int32)[np.asarray(chunk.indices.cast("int64").fill_null(-1))])
    return pandas.Categorical.from_codes(np.concatenate(codes), list(places), ordered=column.type.ordered)
