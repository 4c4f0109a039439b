"""A partition's counts and exact sums, in a form that merges with any other's, whatever its dtype.

They are the carried planes of a table of float64, whose digits reach past those of every other dtype, without the
planes that are all zero. docs/saved-tables.md defines them. A carried digit takes 32 bits of its word, so planes merge
by plain addition, for up to 2^30 partitions.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from .. import Table
from .._description import Plane
from .._types import Array, DType
from ._core import carried_planes, table_of_planes

Planes = dict[Plane, NDArray[Any]]  # never changed, so they may share arrays


def op_for_all(ops: set[str]) -> str:
    """That of the smallest table which can be decoded for each of these."""
    if ops & {"var", "std"}:
        return "var"
    if len(ops) == 1:
        return min(ops)
    return "mean" if ops & {"sum", "mean"} else "count"


def planes_of(table: Table, threads: int) -> Planes:
    own, dtype = carried_planes(table, threads), table._description.dtype
    if dtype is None or len(own) == 1:  # it only counts
        return own
    planes: Planes = {("counts", 0): own.pop(("counts", 0)).copy()}  # a view would keep the whole table alive
    for (part, digit), words in own.items():
        if not words.any():
            continue
        power = {"specials": 0, "sums": 1, "squares": 2}[part]
        above, bits = divmod(power * _bits_above_float64(dtype), 32)
        shifted = words << bits
        pieces = [shifted & 0xFFFFFFFF, shifted >> 32] if bits else [shifted]
        planes = added(planes, {(part, digit + above + k): piece for k, piece in enumerate(pieces) if piece.any()})
    return planes


def _bits_above_float64(dtype: DType) -> int:
    """How far the unit of a dtype's sums is above 2^-1075."""
    return 1075 if dtype.kind in "biu" else 0 if dtype.itemsize == 8 else 1075 - 179


def added(ours: Planes, theirs: Planes) -> Planes:
    both = ours | theirs
    for key in ours.keys() & theirs.keys():
        both[key] = ours[key] | theirs[key] if key[0] == "specials" else ours[key] + theirs[key]
    return both


def result_of(planes: Planes, op: str, threads: int) -> Array:
    if op in ("count", "any"):
        return planes["counts", 0] if op == "count" else planes["counts", 0] != 0
    return table_of_planes(op, planes).result(fill=np.nan, threads=threads)
