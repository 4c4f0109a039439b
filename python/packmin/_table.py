"""A table of packed words, filled batch by batch."""

from __future__ import annotations

import contextlib
import dataclasses
import io
import os
import threading
from typing import Any, BinaryIO

import numpy as np

from . import _abi, _files
from ._arrays import Array, Buffer, Call, Place, address, place_named, place_of, working_at
from ._batches import Batch, Range, canvas_of, points_batch, scatter_batch
from ._checks import whole_number
from ._description import Description
from ._types import BFLOAT16, DType, fill_of, type_name


class Table:
    """Keeps the `n` best rows of each cell.

    `op` is "min", "max", "first" or "last"; for the last two, `dtype` may be None, to keep rows alone. `nan` is "skip"
    or "propagate". `device` is "cpu", "cuda", "cuda:N", or a device of CuPy, PyTorch or JAX, whose array then holds the
    words. The table widens by itself when rows pass 2^32 - 2.
    """

    __module__ = "packmin"  # pickles name the class, and must outlive this file's name

    _description: Description
    _words: Buffer
    _next_row: int
    _place: Place  # of the last batch
    _has_unknown_rows: bool  # another writer's rows may lie past next_row
    _lock: threading.RLock  # a library call has its table to itself

    def __init__(
        self,
        shape: int | tuple[int, ...],
        dtype: Any,
        op: str = "min",
        n: int | None = None,
        device: Any = "cpu",
        *,
        nan: str = "skip",
    ) -> None:
        description = Description.checked(shape, dtype, op, nan, n)
        with working_at(place_named(device)) as call:
            self._hold(description, call.empty(description.words_shape, np.uint64, "the table"), 0)
            _abi.call("pkm_clear", call.context(), self._struct(call))
        self._has_unknown_rows = False

    @classmethod
    def from_words(
        cls,
        words: Array,
        dtype: Any,
        op: str = "min",
        n: int | None = None,
        *,
        nan: str = "skip",
        wide: bool = False,
        next_row: int | None = None,
    ) -> Table:
        """The table whose `words` these are. It shares their memory, unless that is read-only.

        `wide` says that the words of a dtype of up to 32 bits are wide. `next_row` is by default one more than the
        highest row that they hold.
        """
        cell = Description.checked((), dtype, op, nan, n, wide)
        with working_at(place_of(words)) as call:
            held = _take_words(call, words, cell.words_shape)
        shape = held.shape[: len(held.shape) - len(cell.words_shape)]
        table = cls.__new__(cls)
        table._hold(dataclasses.replace(cell, shape=shape), held, 0)
        table._next_row = table._row_bound() if next_row is None else whole_number("next_row", next_row, _abi.WIDE_ROWS)
        return table

    @classmethod
    def load(cls, path: str | os.PathLike[str], device: Any = "cpu") -> Table:
        """Opens a saved table on any device. A file that is truncated, altered or too new raises ValueError."""
        table = cls.__new__(cls)
        with open(path, "rb") as file:
            table._read(file, os.fspath(path), place_named(device))
        return table

    def __repr__(self) -> str:
        return f"Table({self.shape}, {self.dtype!r}, op={self.op!r}, n={self.n}, device={self.device!r})"

    def __getstate__(self) -> dict[str, Any]:
        file = io.BytesIO()
        self._write(file)
        return {"saved": file.getvalue(), "on_gpu": self.device != "cpu"}

    def __setstate__(self, state: dict[str, Any]) -> None:
        place = Place()
        if state["on_gpu"]:
            with contextlib.suppress(RuntimeError):  # a process with no GPU must still be able to read it
                place = place_named("cuda")
        self._read(io.BytesIO(state["saved"]), "the pickled table", place)

    @property
    def shape(self) -> tuple[int, ...]:
        return self._description.shape

    @property
    def dtype(self) -> DType | str | None:
        """A NumPy dtype, or "bfloat16", or None for a table of rows alone."""
        dtype = self._description.dtype
        return "bfloat16" if dtype is not None and dtype == BFLOAT16 else dtype

    @property
    def op(self) -> str:
        return self._description.op

    @property
    def n(self) -> int | None:
        return self._description.n

    @property
    def device(self) -> str:
        return str(self._words.place)

    @property
    def next_row(self) -> int:
        """The number that the next batch's first row will get."""
        return self._next_row

    @property
    def words(self) -> Array:
        """The table's own memory, as uint64 in the result's shape. A wide table has a last axis of (low, high).
        Widening replaces it. JAX's arrays never change, so there it is a copy."""
        with self._lock, working_at(self._words.place) as call:
            words = call.use(self._words)
            if words.place.library.is_immutable:
                return call.give(_copy_of(call, words))
            self._has_unknown_rows = True
            return call.give(words)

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
        with working_at(self._place_of(values, index)) as call:
            batch = scatter_batch(call, index, values, valid, out_of_range)
            if batch.values and batch.values.shape[1:] not in ((), self.shape[-1:]):
                raise ValueError(f"values has shape {batch.values.shape}, which does not fit a table of {self.shape}")
            self._offer(call, batch, first_row, strategy)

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
        if len(self.shape) != (2 if category is None else 3):
            wanted = "(height, width)" if category is None else "(height, width, categories)"
            raise ValueError(f"the table has shape {self.shape}, but these points need {wanted}")
        canvas = canvas_of(self.shape, x_range, y_range, x_axis, y_axis)
        with working_at(self._place_of(values, x, y)) as call:
            batch = points_batch(call, canvas, x, y, values, category, valid, out_of_range)
            self._offer(call, batch, first_row, strategy)

    def merge(self, other: Table, row_offset: int = 0) -> None:
        """Offers the rows of `other`, renumbered by `row_offset`. The tables must be alike, and on one device."""
        if not isinstance(other, Table):
            raise TypeError(f"other is a {type(other).__name__}, but must be a Table")
        ours, theirs = (table._description.fields() | {"device": table.device} for table in (self, other))
        for field in ("shape", "dtype", "op", "nan", "n", "device"):
            if ours[field] != theirs[field]:
                raise ValueError(f"the tables differ in {field}: {ours[field]} and {theirs[field]}")
        row_offset = whole_number("row_offset", row_offset, _abi.WIDE_ROWS)
        first, second = sorted((self, other), key=id)  # one order, so that two opposite merges cannot deadlock
        with first._lock, second._lock, working_at(self._place) as call:
            rows = other._row_bound() if row_offset else other._next_row
            whole_number("row_offset", row_offset, _abi.WIDE_ROWS - rows)
            words = call.use(other._words)
            words = _copy_of(call, words) if words.address == self._words.address else words
            source = other._description.struct(words.address)
            if source.wide or row_offset + rows > _abi.NARROW_ROWS:
                self._widen()
            _abi.call("pkm_merge", call.context(), self._struct(call), source, rows, row_offset)
            self._next_row = max(self._next_row, row_offset + rows)
            self._has_unknown_rows |= other._has_unknown_rows and not row_offset

    def result(self, *, fill: Any = None) -> tuple[Array | None, Array]:
        """Each slot's value and row, best first, as arrays of the last batch's kind. An empty slot has row -1 and
        `fill`: by default NaN, NaT or 0."""
        with working_at(self._place) as call:
            values, rows = self._decode(call, fill)
            return (call.give(values) if values else None), call.give(rows)

    def to(self, device: Any) -> Table:
        """A copy of the table on `device`."""
        place = place_named(device)
        table = type(self).__new__(type(self))
        with self._lock, working_at(self._words.place) as here:
            words = here.download(here.use(self._words))
            with working_at(place) as there:
                copy = _copy_of(there, there.upload(words)) if place.gpu is None else there.upload(words)
            table._hold(self._description, copy, self._next_row)
            table._has_unknown_rows = self._has_unknown_rows
        return table

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes the table to a file. Until the new file is whole, the old one stays."""
        with _files.replacing(path) as file:
            self._write(file)

    def _hold(self, description: Description, words: Buffer, next_row: int) -> None:
        self._description, self._words, self._next_row = description, words, next_row
        self._place = words.place
        self._has_unknown_rows = True
        self._lock = threading.RLock()

    def _struct(self, call: Call) -> _abi.Table:
        return self._description.struct(call.use(self._words).address)

    def _place_of(self, *arrays: Array | None) -> Place:
        place = place_of(*arrays)
        if place.gpu != self._words.place.gpu:
            raise ValueError(f"the batch is on {place}, but the table is on {self.device}")
        return place

    def _offer(self, call: Call, batch: Batch, first_row: int | None, strategy: str) -> None:
        ours, theirs = type_name(self._description.dtype), type_name(batch.values.dtype if batch.values else None)
        if ours != theirs and (batch.rows or "None" in (ours, theirs)):
            given = f"has dtype {theirs}" if batch.values else "is None"
            raise TypeError(f"values {given}, but the table's dtype is {ours}")
        with self._lock:
            first_row = self._next_row if first_row is None else first_row
            end = whole_number("first_row", first_row, _abi.WIDE_ROWS - batch.rows) + batch.rows
            if end > _abi.NARROW_ROWS:
                self._widen()
            try:
                batch.offer(call, self._struct(call), end - batch.rows, strategy)
            except IndexError:  # the other rows were applied, so their numbers are taken
                self._next_row, self._place = max(self._next_row, end), call.place
                raise
            finally:
                call.finish()  # before the next thread orders its stream against the table's
            self._next_row, self._place = max(self._next_row, end), call.place

    def _decode(self, call: Call, fill: Any = None) -> tuple[Buffer | None, Buffer]:
        shape, dtype = self._description.result_shape, self._description.dtype
        fill_bytes = None if dtype is None else fill_of(fill, dtype)
        rows = call.empty(shape, np.int64, "the result")
        values = None if dtype is None else call.empty(shape, dtype, "the result")
        with self._lock:
            _abi.call("pkm_decode", call.context(), self._struct(call), fill_bytes, address(values), rows.address)
            call.finish()
        return values, rows

    def _row_bound(self) -> int:
        """A number above every row in the table."""
        if not self._has_unknown_rows:
            return self._next_row
        with working_at(self._words.place) as call:
            return max(self._next_row, int(call.download(self._decode(call)[1]).max(initial=-1)) + 1)

    def _widen(self) -> None:
        if self._description.wide:
            return
        wide = dataclasses.replace(self._description, wide=True)
        with working_at(self._words.place) as call:
            words = call.empty(wide.words_shape, np.uint64, "the widened table")
            _abi.call("pkm_widen_table", call.context(), wide.struct(words.address), self._struct(call))
        self._description, self._words = wide, words

    def _write(self, file: BinaryIO) -> None:
        with self._lock, working_at(self._words.place) as call:
            _files.write(file, self._description, self._next_row, call.download(call.use(self._words)))

    def _read(self, file: BinaryIO, name: str, place: Place) -> None:
        description, next_row, words = _files.read(file, name)
        with working_at(place) as call:
            self._hold(description, call.upload(words), next_row)


def _copy_of(call: Call, buffer: Buffer) -> Buffer:
    copy = call.empty(buffer.shape, buffer.dtype, "a copy of the table")
    call.copy(copy, buffer)
    return copy


def _take_words(call: Call, words: Array, cell_shape: tuple[int, ...]) -> Buffer:
    held = call.take("words", words)
    if held.dtype not in (np.uint64, np.int64):
        raise TypeError(f"words has dtype {type_name(held.dtype)}, but must be uint64 or int64")
    if cell_shape and held.shape[-len(cell_shape) :] != cell_shape:
        raise ValueError(f"words has shape {held.shape}, but for this dtype and n it must end in {cell_shape}")
    if held.view.read_only if held.view else not held.array.flags.writeable:
        return _copy_of(call, held)
    if held.size and call.take("words", words).address != held.address:
        raise ValueError("words must be contiguous, aligned and in native byte order, so that the table can share them")
    return held
