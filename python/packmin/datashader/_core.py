"""What the canvas needs that Packmin's public functions lack: where an array is, moving it, and tables' words."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from .. import _native
from .._arrays import download, upload
from .._columns import to_host as from_cupy
from .._description import Description, Plane
from .._groupings import Grouping
from .._libraries import CUPY
from .._native import Call, aggregate, working_on
from .._places import Place
from .._table import Table
from .._types import BFLOAT16, Array, DType, as_float64


def place_of(array: Array) -> Place:
    return working_on(None, array).place


def on_gpu(array: Array) -> bool:
    return working_on(None, array).gpu >= 0


def gives_cupy(array: Array) -> bool:
    """Whether Packmin's results for this array are CuPy's."""
    return place_of(array).library is CUPY


def dtype_and_shape(name: str, array: Array) -> tuple[DType, tuple[int, ...]]:
    with working_on(None, array) as call:
        taken = call.take(name, array)
    return taken.dtype, taken.shape


def to_host(name: str, array: Array) -> NDArray[Any]:
    """The same elements as NumPy's array, which is masked if any is missing, and may share their memory."""
    with working_on(None, array) as call:
        taken = call.take(name, array)
        elements = download(call, taken)
    elements = as_float64(elements) if taken.dtype == BFLOAT16 else elements
    return elements if taken.missing is None else np.ma.MaskedArray(elements, from_cupy(taken.missing))


def to_device_of(model: Array, array: NDArray[Any]) -> Array:
    with working_on(None, model) as call:
        return call.give(upload(call, array))


def words_of(table: Table) -> NDArray[Any]:
    """A host table's own memory, only to be read."""
    return table._state.words.array  # type: ignore[no-any-return]


def rows_of(table: Table, threads: int | None = None) -> Array:
    """A table's rows alone, which need no library that has its dtype."""
    with Call(table._state.last_place, threads) as call:
        return call.give(table._decode(call)[1])


def host_result(table: Table, threads: int | None = None) -> tuple[NDArray[Any] | None, NDArray[Any]]:
    """A host table's values and rows, as `to_host` would give them."""
    with Call(Place(), threads) as call:
        values, rows = table._decode(call)
    return None if values is None else to_host("a result", values), rows.array


def request(grouping: Grouping, asked: list[tuple[Any, ...]], like: Array) -> tuple[Any, ...]:
    """As `Grouping.agg`, for the extension's own reductions, which may omit rows. Results are arrays like `like`."""
    with working_on(grouping._threads, like) as call:
        return aggregate(call, grouping._source, grouping._shape, tuple(asked))


def carried_planes(table: Table, threads: int | None) -> dict[Plane, NDArray[Any]]:
    """Carries a table of counts or sums. Gives its planes on the host, in its shape, and perhaps in its own memory."""
    with Call(table._state.words.place, threads) as call:
        if table._description.digit_count:
            table._state.carry(call)
        return _by_plane(table, download(call, call.use(table._state.words)))


def table_of_planes(op: str, planes: dict[Plane, NDArray[Any]]) -> Table:
    """A host table of float64 sums, with a copy of the planes that `op` needs. Those that are left out are zero."""
    description = Description.checked(planes["counts", 0].shape, np.float64, op, "skip", None)
    digits = [digit // 2 if part == "squares" else digit for part, digit in planes if part in ("sums", "squares")]
    table = Table.__new__(Table)
    with Call(Place()) as call:
        window = (min(digits), max(digits) + 2) if digits else (0, 0)  # one more digit takes the carries
        table._hold(description, _native.Table(call, description.arguments(), None, 0, window))
    for key, words in _by_plane(table, table._state.words.array).items():
        if key in planes:
            words[...] = planes[key]
    return table


def _by_plane(table: Table, words: NDArray[Any]) -> dict[Plane, NDArray[Any]]:
    """A table with no digit yet still has a plane for one, which is left out."""
    planes = words.reshape(len(words), *table.shape)
    return dict(zip(table._description.planes(*table._state.digits), planes, strict=False))
