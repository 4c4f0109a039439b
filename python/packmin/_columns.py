"""A column with all that its owner means by it: chunks, nulls, categories and their order."""

from __future__ import annotations

import dataclasses
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._libraries import CUPY
from ._types import Array, DType, bits_of, dtype_of, is_number


def host_memory(address: int, shape: tuple[int, ...], dtype: DType, owner: Any, writable: bool = False) -> Array:
    """A NumPy array over memory that `owner` keeps alive."""
    if 0 in shape:
        return np.empty(shape, dtype)
    return np.asarray(_Memory(address, shape, dtype.itemsize, owner, writable)).view(dtype)


class _Memory:
    def __init__(self, address: int, shape: tuple[int, ...], itemsize: int, owner: Any, writable: bool) -> None:
        self.owner = owner
        self.__array_interface__ = {
            "version": 3,
            "data": (address, not writable),
            "shape": shape,
            "typestr": f"=u{itemsize}",
        }


def to_host(array: Array) -> NDArray[Any]:
    """From NumPy or CuPy."""
    return array.get() if CUPY.holds(array) else array  # type: ignore[no-any-return]


def module_of(array: Array) -> Any:
    return CUPY.module if CUPY.holds(array) else np


@dataclass(frozen=True)
class Column:
    """It may have more axes than one. On a GPU its arrays are CuPy's, in which times are unsigned integers."""

    chunks: Sequence[Array]  # at least one. Text that is decoded only on demand has just a shape and a `take`
    dtype: DType
    missing: Array | None = None  # true for each null
    labels: NDArray[Any] | None = None  # the categories that the elements number, on the host
    is_ordered: bool = False  # the categories are listed least first
    gpu: int | None = None

    @staticmethod
    def of(array: NDArray[Any], missing: Array | None = None) -> Column:
        return Column([array], dtype_of(array.dtype), missing)

    @property
    def shape(self) -> tuple[int, ...]:
        first = self.chunks[0].shape
        return (sum(chunk.shape[0] for chunk in self.chunks), *first[1:]) if first else ()

    @property
    def has_own_order(self) -> bool:
        """Whether the categories have an order that their values would not give."""
        if self.labels is None or not self.is_ordered:
            return False
        return not is_number(self.labels.dtype) or not (self.labels[:-1] < self.labels[1:]).all()

    def whole(self) -> Array:
        if len(self.chunks) == 1 and hasattr(self.chunks[0], "dtype"):
            return self.chunks[0]
        return np.concatenate(self.chunks) if is_number(self.dtype) else self.take(np.arange(self.shape[0]))

    def on_host(self) -> NDArray[Any]:
        """The elements, of which the missing ones are arbitrary."""
        array = to_host(self.whole())
        return array if self.gpu is None else array.view(self.dtype)

    def take(self, rows: NDArray[Any]) -> NDArray[Any]:
        """The elements of these rows, which are all in the column, on the host."""
        taken = np.empty(rows.shape + self.shape[1:], self.dtype)
        order = np.argsort(rows, kind="stable") if len(self.chunks) > 1 else np.arange(len(rows))
        starts = np.cumsum([0, *(chunk.shape[0] for chunk in self.chunks)])
        parts = np.split(order, np.searchsorted(rows[order], starts[1:-1]))
        for chunk, start, part in zip(self.chunks, starts, parts, strict=False):
            source = to_host(chunk).view(self.dtype) if CUPY.holds(chunk) else chunk
            taken[part] = source.take(rows[part] - start, 0)
        return taken

    def decoded(self) -> Column:
        """Each category's value in place of its number."""
        if self.labels is None:
            return self
        # The code under a null may be anything, and there may be no category at all.
        labels = self.labels if len(self.labels) else np.zeros(1, self.labels.dtype)
        if self.gpu is not None and is_number(labels.dtype):
            table = CUPY.module.asarray(labels.view(bits_of(labels.dtype)) if labels.dtype.kind in "mM" else labels)
            chunks = [table.take(chunk) for chunk in self.chunks]  # CuPy's indices wrap
        else:
            chunks = [labels.take(to_host(chunk), mode="clip") for chunk in self.chunks]
        return Column(chunks, labels.dtype, self.missing, gpu=self.gpu)


def with_blanks(columns: Sequence[Column], is_blank: Sequence[bool]) -> list[Column]:
    """The blank ones, which hold only nulls, take the dtype and the categories of the first that is not."""
    if not any(is_blank):
        return list(columns)
    model = columns[0 if all(is_blank) else is_blank.index(False)]
    like = model.whole()[:0] if model.gpu is not None else np.empty(0, model.dtype)
    return [
        dataclasses.replace(model, chunks=[module_of(like).zeros(column.shape, like.dtype)], missing=column.missing)
        if blank
        else column
        for column, blank in zip(columns, is_blank, strict=True)
    ]


def stacked(name: str, columns: Sequence[Column], axis: int) -> Column:
    """Columns of one shape as one array, in a dtype that holds them all exactly."""
    first = columns[0]
    if any(column.shape != first.shape for column in columns):
        raise ValueError(f"{name} has rows of several shapes")
    if not all(_have_same_categories(column, first) for column in columns):
        if any(column.has_own_order for column in columns):
            raise ValueError(f"{name} mixes categories that are ordered in different ways")
        columns = [column.decoded() for column in columns]
        first = columns[0]
    if len({column.dtype for column in columns}) > 1:
        columns = _in_common_dtype(name, columns)
    array = np.stack([column.whole() for column in columns], axis)
    missing = None
    if any(column.missing is not None for column in columns):
        nothing = module_of(array).zeros(first.shape, bool)
        missing = np.stack([nothing if column.missing is None else column.missing for column in columns], axis)
    return dataclasses.replace(first, chunks=[array], dtype=columns[0].dtype, missing=missing)


def _have_same_categories(a: Column, b: Column) -> bool:
    if a.labels is None or b.labels is None:
        return a.labels is b.labels
    return a.is_ordered == b.is_ordered and a.labels.dtype == b.labels.dtype and np.array_equal(a.labels, b.labels)


def _in_common_dtype(name: str, columns: Sequence[Column]) -> list[Column]:
    dtypes = {column.dtype for column in columns}
    has_times = any(dtype.kind in "mM" for dtype in dtypes)
    if not all(map(is_number, dtypes)) or (
        has_times and (len({d.kind for d in dtypes}) > 1 or columns[0].gpu is not None)
    ):
        raise TypeError(f"{name} mixes the dtypes {', '.join(sorted(map(str, dtypes)))}")
    dtype = np.result_type(*dtypes)
    converted = []
    for column in columns:
        own = column.whole()
        try:
            with np.errstate(invalid="ignore"):
                array = own.astype(dtype)
                changed = (array.astype(own.dtype) != own) & (own == own)
        except OverflowError as error:
            raise ValueError(f"{name} holds a time that {dtype}, the finest of its units, cannot") from error
        if own.dtype.kind in "iu" and dtype.kind == "f":  # on some processors the way back saturates
            changed |= array >= 2.0 ** (8 * own.dtype.itemsize - (own.dtype.kind == "i"))
        if column.missing is not None:
            changed &= ~column.missing
        if changed.any():
            raise ValueError(f"{name} holds {own[changed][0]}, and no dtype holds both it and the others exactly")
        converted.append(dataclasses.replace(column, chunks=[array], dtype=dtype))
    return converted
