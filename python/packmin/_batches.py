"""A batch of rows, checked and laid out for libpackmin."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from . import _abi
from ._arrays import Array, Buffer, Call, address
from ._checks import whole_number
from ._types import type_code

Range = tuple[float, float]


@dataclass(frozen=True)
class Batch:
    """Rows bound for the cells that `index` names or, with a canvas, for the pixels of x and y and category `index`."""

    rows: int
    values: Buffer | None
    valid: Buffer | None
    index: Buffer | None
    points: tuple[_abi.Canvas, Buffer, Buffer] | None = None
    out_of_range: str = "raise"

    @property
    def features(self) -> int:
        return self.values.shape[1] if self.values and len(self.values.shape) > 1 else 1

    def offer(self, call: Call, table: _abi.Table, first_row: int, strategy: str) -> None:
        context = call.context()
        context.strategy = _abi.choose("strategy", strategy, _abi.STRATEGIES)
        call.attach_workspace(context, "pkm_workspace_bytes", table, self.rows)
        for part in self._parts(call, table.cells):
            part._run(call, "pkm_points" if self.points else "pkm_scatter", context, table, first_row)

    def count_points(self, call: Call, shape: tuple[int, ...]) -> Buffer:
        """How many points each cell would be offered."""
        counts = call.zeros(shape, np.int64, "the counts")
        code = type_code("values", self.values.dtype if self.values else None)
        self._run(
            call,
            "pkm_count_points",
            call.context(),
            _abi.Counts(counts=counts.address, cells=counts.size, type=code),
            0,
        )
        return counts

    def _run(self, call: Call, function: str, context: _abi.Context, target: Any, first_row: int) -> None:
        batch = _abi.Batch(
            rows=self.rows,
            first_row=first_row,
            values=address(self.values),
            valid=address(self.valid),
            features=whole_number("features", self.features, 2**32 - 1),
            out_of_range=_abi.choose("out_of_range", self.out_of_range, _abi.OUT_OF_RANGE),
        )
        index = self.index.column if self.index else _abi.Column()
        where: tuple[Any, ...] = (index,)
        if self.points:
            canvas, x, y = self.points
            batch.category, where = index, (canvas, x.column, y.column)
        can_stray = self.index is not None and self.out_of_range != "skip"
        report = call.zeros((_abi.REPORT_BYTES // 8,), np.uint64) if can_stray else None
        context.report = address(report)
        _abi.call(function, context, target, batch, *where)
        if can_stray:
            _abi.call("pkm_finish", context)

    def _parts(self, call: Call, cells: int) -> Iterator["Batch"]:
        """libpackmin masks whole rows, so features that are masked one by one are offered one by one."""
        if self.features == 0:
            return
        if not (self.index and self.values and len(self.values.shape) > 1 and self.values.missing is not None):
            yield self
            return
        _abi.choose("out_of_range", self.out_of_range, _abi.OUT_OF_RANGE)
        index, missing = self.index.array, self.values.missing
        valid = self.valid.array if self.valid else np.True_
        inside = (index >= 0) & (index < cells // self.features)
        for feature in range(self.features):
            columns = (self.values.array[:, feature], valid & inside & ~missing[:, feature])
            cell = call.upload(index.astype(np.int64) * self.features + feature)
            yield Batch(self.rows, call.upload(columns[0]), call.upload(columns[1]), cell)
        yield replace(self, valid=call.upload(valid & ~inside & ~missing.all(axis=1)))


def scatter_batch(call: Call, index: Array, values: Array | None, valid: Array | None, out_of_range: str) -> Batch:
    cells = call.take_column("index", index, kinds="iu")
    taken = None if values is None else call.take("values", values)
    if taken and (len(taken.shape) > 2 or taken.shape[:1] != cells.shape):
        raise ValueError(f"values has shape {taken.shape}, but must have shape ({cells.size},) or ({cells.size}, F)")
    return Batch(cells.size, taken, _valid_rows(call, cells.size, valid, cells, taken), cells, None, out_of_range)


def points_batch(
    call: Call,
    canvas: _abi.Canvas,
    x: Array,
    y: Array,
    values: Array | None,
    category: Array | None,
    valid: Array | None,
    out_of_range: str,
) -> Batch:
    xs = call.take_column("x", x)
    ys = call.take_column("y", y, xs.size)
    taken = None if values is None else call.take_column("values", values, xs.size)
    codes = None if category is None else call.take_column("category", category, xs.size, kinds="iu")
    kept = _valid_rows(call, xs.size, valid, xs, ys, taken, codes)
    return Batch(xs.size, taken, kept, codes, (canvas, xs, ys), out_of_range)


def canvas_of(shape: tuple[int, ...], x_range: Range, y_range: Range, x_axis: str, y_axis: str) -> _abi.Canvas:
    """`shape` is (height, width) or (height, width, categories)."""
    x, y = _axis("x", x_range, shape[1], x_axis), _axis("y", y_range, shape[0], y_axis)
    return _abi.Canvas(x=x, y=y, categories=shape[2] if len(shape) > 2 else 0)


def _axis(name: str, ends: Any, pixels: int, scale: str) -> _abi.Axis:
    try:
        lo, hi = map(float, ends)
    except (TypeError, ValueError):
        raise TypeError(f"{name}_range is {ends!r}, but must be two numbers") from None
    pixels = whole_number(f"the number of pixels along {name}", pixels, 2**32 - 1)
    return _abi.Axis(lo, hi, pixels, _abi.choose(f"{name}_axis", scale, _abi.SCALES))


def _valid_rows(call: Call, rows: int, valid: Array | None, *columns: Buffer | None) -> Buffer | None:
    """`valid`, less the rows that any column lacks."""
    given = None if valid is None else call.take_column("valid", valid, rows, kinds="b")
    masks = [c.missing for c in (given, *columns) if c and c.missing is not None and c.missing.ndim == 1]
    if not masks:
        return given
    return call.upload(~np.logical_or.reduce(masks) & (given.array if given else True))
