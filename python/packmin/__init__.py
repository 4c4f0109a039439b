"""Deterministic argmin, top-n and exact sums: the same bytes on every run, on CPU and GPU.

The modules packmin.datashader, .jax, .numba, .stress, .torch and .triton are imported by name. Every name that begins
with an underscore is internal.
"""

from . import _hooks as _hooks
from ._dense import reduce, scan
from ._functions import points, scatter
from ._groupings import Grouping, by_index, by_line, by_offsets, by_pixel
from ._header import header_source, include_dir
from ._lookup import lookup
from ._native import VERSION as __version__
from ._ranges import data_range
from ._table import Table

__all__ = [
    "Grouping",
    "Table",
    "__version__",
    "by_index",
    "by_line",
    "by_offsets",
    "by_pixel",
    "data_range",
    "header_source",
    "include_dir",
    "lookup",
    "points",
    "reduce",
    "scan",
    "scatter",
]
