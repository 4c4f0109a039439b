"""A table of packed words, filled batch by batch."""

from __future__ import annotations

import math
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from . import _abi
from ._checks import fill_of, shape_of, type_code, whole_number
from ._devices import Array, address, as_column, device_named
from ._ranges import Range, axis


class Table:
    """Keeps the `n` best rows of each cell.

    `op` is "min", "max", "first" or "last"; for the last two, `dtype` may be None, to keep rows alone. `nan` is "skip"
    or "propagate". `device` is "cpu", "cuda" or "cuda:N". The table widens by itself when rows pass 2^32 - 2.
    """

    def __init__(
        self,
        shape: int | tuple[int, ...],
        dtype: Any,
        op: str = "min",
        n: int | None = None,
        device: str = "cpu",
        *,
        nan: str = "skip",
    ) -> None:
        self._shape = shape_of("shape", shape)
        self._dtype = None if dtype is None else np.dtype(dtype).newbyteorder("=")
        self._op, self._nan = op, nan
        self._n = None if n is None else whole_number("n", n, _abi.MAX_N, least=1)
        self._device = device_named(device)
        self._next_row = 0
        self._lock = threading.RLock()  # a library call has its table to itself
        self._struct = _abi.Table(
            cells=whole_number("the number of cells", math.prod(self._shape), _abi.WIDE_ROWS),
            type=0 if self._dtype is None else type_code("values", self._dtype),
            op=_abi.choose("op", op, _abi.OPS) | _abi.choose("nan", nan, _abi.NAN_POLICIES),
            n=self._n or 1,
            wide=self._dtype is not None and self._dtype.itemsize == 8,
        )
        with self._in_use() as context:
            self._words = self._allocate(self._struct)
            _abi.call("pkm_clear", context, self._struct)

    def __repr__(self) -> str:
        return f"Table({self.shape}, {self.dtype!r}, op={self.op!r}, n={self.n}, device={self.device!r})"

    @property
    def shape(self) -> tuple[int, ...]:
        return self._shape

    @property
    def dtype(self) -> np.dtype[Any] | None:
        return self._dtype

    @property
    def op(self) -> str:
        return self._op

    @property
    def n(self) -> int | None:
        return self._n

    @property
    def device(self) -> str:
        return str(self._device)

    @property
    def next_row(self) -> int:
        """The number that the next batch's first row will get."""
        return self._next_row

    @property
    def words(self) -> Array:
        """The table's own memory, as uint64 in the result's shape. A wide table has a last axis of (low, high).
        Widening replaces it."""
        return self._words

    def add(
        self,
        index: Array,
        values: Array | None = None,
        *,
        first_row: int | None = None,
        valid: Array | None = None,
        out_of_range: str = "raise",
        strategy: str = "auto",
    ) -> None:
        """Offers each row to the cell that `index` names, counting cells in C order. Values of shape (rows, F) go
        along the table's last axis, and `index` counts over the others.

        Rows are numbered on from the last batch, or from `first_row`, which makes a repeat harmless. If an index is
        out of range, the other rows are applied before IndexError is raised.
        """
        with self._in_use() as context:
            index = self._device.take_column("index", index, kinds="iu")
            values = self._take_values(values, len(index), self._shape[-1:])
            features = 1 if values is None else whole_number("features", math.prod(values.shape[1:]), 2**32 - 1)
            batch = _abi.Batch(rows=len(index), values=address(values), features=features)
            if features == 0:  # there is nothing to offer, but the rows still take their numbers
                self._next_row = max(self._next_row, self._first_row(first_row, batch.rows) + batch.rows)
                return
            self._offer("pkm_scatter", context, batch, (as_column(index),), first_row, valid, out_of_range, strategy)

    def add_points(
        self,
        x: Array,
        y: Array,
        values: Array | None,
        x_range: Range,
        y_range: Range,
        *,
        category: Array | None = None,
        x_axis: str = "linear",
        y_axis: str = "linear",
        first_row: int | None = None,
        valid: Array | None = None,
        out_of_range: str = "raise",
        strategy: str = "auto",
    ) -> None:
        """Offers each point to its pixel. The table's shape is (height, width), or with `category`, (height, width,
        categories). The options are those of `add`."""
        if len(self._shape) != (2 if category is None else 3):
            wanted = "(height, width)" if category is None else "(height, width, categories)"
            raise ValueError(f"the table has shape {self._shape}, but these points need {wanted}")
        canvas = _abi.Canvas(x=axis("x", x_range, self._shape[1], x_axis), y=axis("y", y_range, self._shape[0], y_axis))
        with self._in_use() as context:
            x = self._device.take_column("x", x)
            y = self._device.take_column("y", y, len(x))
            values = self._take_values(values, len(x), ())
            if category is not None:
                category = self._device.take_column("category", category, len(x), kinds="iu")
                canvas.categories = self._shape[2]
            batch = _abi.Batch(rows=len(x), values=address(values), category=as_column(category))
            where = (canvas, as_column(x), as_column(y))
            self._offer("pkm_points", context, batch, where, first_row, valid, out_of_range, strategy)

    def merge(self, other: Table, row_offset: int = 0) -> None:
        """Offers the rows of `other`, renumbered by `row_offset`. The tables must be alike, and on one device."""
        if not isinstance(other, Table):
            raise TypeError(f"other is a {type(other).__name__}, but must be a Table")
        for field in ("shape", "dtype", "op", "nan", "n", "device"):
            ours, theirs = str(getattr(self, f"_{field}")), str(getattr(other, f"_{field}"))
            if ours != theirs:
                raise ValueError(f"the tables differ in {field}: {ours} and {theirs}")
        first, second = sorted((self, other), key=id)  # one order, so that two opposite merges cannot deadlock
        with first._lock, second._lock, self._in_use() as context:
            rows = other._next_row
            row_offset = whole_number("row_offset", row_offset, _abi.WIDE_ROWS - rows)
            source = _abi.Table.from_buffer_copy(other._struct)
            words = other._words.copy() if other is self else other._words
            source.words = address(words)
            if source.wide or row_offset + rows > _abi.NARROW_ROWS:
                self._widen(context)
            _abi.call("pkm_merge", context, self._struct, source, rows, row_offset)
            self._next_row = max(self._next_row, row_offset + rows)

    def result(self, *, fill: Any = None) -> tuple[Array | None, Array]:
        """Each slot's value and row, best first. An empty slot has row -1 and `fill`: by default NaN, NaT or 0."""
        fill_bytes = None if self._dtype is None else fill_of(fill, self._dtype)
        with self._in_use() as context:
            rows = self._device.arrays.empty(self._result_shape(), np.int64)
            values = None if self._dtype is None else self._device.arrays.empty(rows.shape, self._dtype)
            _abi.call("pkm_decode", context, self._struct, fill_bytes, address(values), address(rows))
        return values, rows

    @contextmanager
    def _in_use(self) -> Iterator[_abi.Context]:
        with self._lock, self._device.current():
            yield self._device.context()

    def _result_shape(self) -> tuple[int, ...]:
        return self._shape if self._n is None else (*self._shape, self._n)

    def _allocate(self, struct: _abi.Table) -> Array:
        words = self._device.arrays.empty(_abi.ask_bytes("pkm_table_bytes", struct) // 8, np.uint64)
        struct.words = address(words)
        return words.reshape(self._result_shape() + ((2,) if struct.wide else ()))

    def _widen(self, context: _abi.Context) -> None:
        if not self._struct.wide:
            wide = _abi.Table.from_buffer_copy(self._struct)
            wide.wide = 1
            words = self._allocate(wide)
            _abi.call("pkm_widen_table", context, wide, self._struct)
            self._struct, self._words = wide, words

    def _take_values(self, values: Array | None, rows: int, features: tuple[int, ...]) -> Array | None:
        if values is None or self._dtype is None:
            if values is not None or self._dtype is not None:
                raise TypeError(
                    f"values is {'None' if values is None else 'given'}, but the table's dtype is {self._dtype}"
                )
            return None
        values = self._device.take("values", values)
        if values.shape not in ((rows,), (rows, *features)):
            raise ValueError(
                f"values has shape {values.shape}, which does not fit {rows} rows and a table of {self._shape}"
            )
        if values.dtype != self._dtype and values.size:
            raise TypeError(f"values has dtype {values.dtype}, but the table's is {self._dtype}")
        return values

    def _first_row(self, first_row: int | None, rows: int) -> int:
        return whole_number("first_row", self._next_row if first_row is None else first_row, _abi.WIDE_ROWS - rows)

    def _offer(
        self,
        function: str,
        context: _abi.Context,
        batch: _abi.Batch,
        where: tuple[Any, ...],
        first_row: int | None,
        valid: Array | None,
        out_of_range: str,
        strategy: str,
    ) -> None:
        if valid is not None:
            valid = self._device.take_column("valid", valid, batch.rows, kinds="b")
        batch.valid = address(valid)
        batch.first_row = self._first_row(first_row, batch.rows)
        batch.out_of_range = _abi.choose("out_of_range", out_of_range, _abi.OUT_OF_RANGE)
        context.strategy = _abi.choose("strategy", strategy, _abi.STRATEGIES)
        end = batch.first_row + batch.rows
        if end > _abi.NARROW_ROWS:
            self._widen(context)

        arrays = self._device.arrays
        context.workspace_bytes = _abi.ask_bytes("pkm_workspace_bytes", context, self._struct, batch.rows)
        workspace = arrays.empty(context.workspace_bytes, np.uint8)
        can_stray = out_of_range != "skip" and (function == "pkm_scatter" or batch.category.type)
        report = arrays.zeros(_abi.REPORT_BYTES // 8, np.uint64) if can_stray else None
        context.workspace, context.report = address(workspace), address(report)
        try:
            _abi.call(function, context, self._struct, batch, *where)
            if can_stray:
                _abi.call("pkm_finish", context)
        except IndexError:  # the other rows were applied, so their numbers are taken
            self._next_row = max(self._next_row, end)
            raise
        self._next_row = max(self._next_row, end)
