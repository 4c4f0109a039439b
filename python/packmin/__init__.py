"""Deterministic argmin, where and top-n on NumPy and CuPy arrays: the same bytes on every run, on CPU and GPU."""

from ._functions import lookup, points, scatter
from ._ranges import data_range
from ._table import Table

__all__ = ["Table", "data_range", "lookup", "points", "scatter"]
