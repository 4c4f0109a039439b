"""A frame's columns, as numbers and as categories."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas
from datashader import reductions

from .._arrays import Buffer, Call, place_of, working_at
from .._types import as_float64


def take_numbers(call: Call, frame: Any, name: Any, rows: int | None = None) -> Buffer:
    column = call.take_column(f"column {name!r}", frame[name], rows)
    if column.dtype.kind in "mM":
        raise ValueError(f"column {name!r} has dtype {column.dtype}, but must be numeric")
    return column


def take_categories(call: Call, frame: Any, categorizer: Any, rows: int) -> tuple[Buffer, list[Any]]:
    """Each row's code, and the categories. A row with no category has code -1."""
    name = categorizer.column
    column, labels = frame[name], list(range(getattr(categorizer, "modulo", 0)))
    if type(categorizer) is reductions.category_codes:
        column = getattr(column, "cat", column)
        if not hasattr(column, "codes"):
            raise ValueError(f"column {name!r} must be categorical; for integer codes, use category_modulo")
        codes, labels = column.codes, column.categories
        labels = list(np.array(labels.to_pandas() if hasattr(labels, "to_pandas") else labels))
    elif type(categorizer) is reductions.category_modulo and hasattr(column, "__mod__"):
        codes = (column - categorizer.offset) % categorizer.modulo
    else:
        codes = call.upload(categorizer.apply(host_frame({name: column}), False))
    return call.take_column(f"column {name!r}", codes, rows, kinds="iu"), labels


def host_frame(columns: Mapping[Any, Any]) -> Any:
    """The columns as the pandas frame that Datashader needs."""
    return pandas.DataFrame({name: _host_column(name, column) for name, column in columns.items()}, copy=False)


def _host_column(name: Any, column: Any) -> Any:
    coded = getattr(column, "cat", column)
    if hasattr(coded, "codes"):
        return pandas.Categorical.from_codes(_host_column(name, coded.codes), coded.categories)
    if getattr(getattr(column, "dtype", None), "kind", "") in ("O", "S", "U"):
        return np.asarray(column)
    with working_at(place_of(column)) as call:
        taken = call.take_column(f"column {name!r}", column)
        array = call.download(taken)
    if taken.missing is not None:
        return np.where(taken.missing, np.nan, as_float64(array))
    return as_float64(array) if array.dtype.kind == "V" else array
