"""Reductions and scans along an array's last axis."""

import ctypes
import math
from dataclasses import dataclass
from typing import Any, Literal, overload

import numpy as np

from . import _abi
from ._arrays import Array, Buffer, Call, address, place_of, working_at
from ._checks import whole_number
from ._types import BFLOAT16, DType, fill_of, type_code, type_name

Result = tuple[Array, Array | None]
Buffers = tuple[Buffer, Buffer | None]


@dataclass(frozen=True)
class _Job:
    call: Call
    matrix: Buffer
    op: str
    code: int

    @staticmethod
    def checked(call: Call, matrix: Array, op: str, nan: str) -> "_Job":
        code = _abi.choose("op", op, _abi.DENSE_OPS) | _abi.choose("nan", nan, _abi.NAN_POLICIES)
        taken = call.take("matrix", matrix)
        if not taken.shape:
            raise ValueError("matrix has no axes")
        if taken.missing is not None:
            if taken.dtype.kind not in "fmM" or nan != "skip":
                raise ValueError("matrix has missing elements, which can be skipped only among floats or times")
            nans = np.frombuffer(fill_of(None, taken.dtype), taken.dtype)
            taken = call.upload(np.where(taken.missing, nans, taken.array))
        if op == "sum" and taken.dtype.kind == "M":
            raise TypeError(f"matrix has dtype {taken.dtype}, but dates cannot be summed")
        return _Job(call, taken, op, code)

    @property
    def has_columns(self) -> bool:
        return self.op in ("min", "max")

    @property
    def dtype(self) -> DType:
        """Of the values that come out."""
        dtype = self.matrix.dtype
        if self.has_columns or dtype.itemsize == 8:
            return dtype
        return np.dtype("f4" if dtype == BFLOAT16 else {"f": "f4", "i": "i8", "u": "u8", "b": "u8"}[dtype.kind])

    def fill(self, fill: Any) -> bytes | None:
        if fill is not None and not self.has_columns:
            raise ValueError(f"fill is for min and max: an empty {self.op} is its identity")
        return None if fill is None else fill_of(fill, self.dtype)

    def outputs(self, *last_axis: int) -> Buffers:
        shape = (*self.matrix.shape[:-1], *last_axis)
        values = self.call.empty(shape, self.dtype, "the result")
        return values, self.call.empty(shape, np.int64, "the result") if self.has_columns else None

    def take_carry(self, carry: Any) -> Buffers:
        if not isinstance(carry, tuple | list) or len(carry) != 2 or (carry[1] is None) == self.has_columns:
            raise TypeError(f"carry must be a pair (values, {'columns' if self.has_columns else None})")
        values = self._take_carried("values", carry[0], self.dtype)
        return values, self._take_carried("columns", carry[1], np.dtype(np.int64)) if self.has_columns else None

    def _take_carried(self, name: str, data: Array, dtype: DType) -> Buffer:
        buffer = self.call.take(f"the carry's {name}", data)
        if buffer.dtype != dtype:
            raise TypeError(f"the carry's {name} have dtype {type_name(buffer.dtype)}, but must be {type_name(dtype)}")
        if buffer.shape != self.matrix.shape[:-1] or buffer.missing is not None:
            raise ValueError(f"the carry's {name} must have shape {self.matrix.shape[:-1]}, with none missing")
        return buffer

    def run(self, function: str, options: _abi.Growable, outputs: Buffers) -> Result:
        *batches, columns = self.matrix.shape
        code = type_code("matrix", self.matrix.dtype)
        matrix = _abi.Matrix(data=self.matrix.address, type=code, rows=math.prod(batches), columns=columns)
        context = self.call.context()
        self.call.attach_workspace(context, f"{function}_workspace_bytes", matrix, options)
        _abi.call(function, context, matrix, options, *map(address, outputs))
        return self.give(outputs)

    def give(self, outputs: Buffers) -> Result:
        values, columns = outputs
        return self.call.give(values), self.call.give(columns) if columns else None


def reduce(
    matrix: Array,
    op: str = "min",
    n: int | None = None,
    columns: tuple[int, int] | None = None,
    *,
    nan: str = "skip",
    fill: Any = None,
) -> Result:
    """The best value along the last axis, and its column; with `n`, the n best, along a new last axis.

    `columns` is a half-open range (begin, end); results still count columns from 0. Ties go to the lowest column, and
    an empty result has column -1 and `fill`. "sum" and "prod" give None for the columns.
    """
    with working_at(place_of(matrix)) as call:
        job = _Job.checked(call, matrix, op, nan)
        kept = () if n is None else (whole_number("n", n, _abi.MAX_N, least=1),)
        options = _abi.ReduceOptions(op=job.code, n=math.prod(kept), fill=job.fill(fill))
        if columns is not None:
            if not isinstance(columns, tuple | list) or len(columns) != 2:
                raise TypeError(f"columns is {columns!r}, but must be a pair (begin, end)")
            ends = (whole_number("each end of columns", end, _abi.WIDE_ROWS) for end in columns)
            options.range = ctypes.pointer(_abi.Range(*ends))
        return job.run("pkm_dense_reduce", options, job.outputs(*kept))


@overload
def scan(
    matrix: Array,
    op: str = ...,
    *,
    nan: str = ...,
    fill: Any = ...,
    carry: Result | None = ...,
    first_column: int = ...,
    return_total: Literal[False] = ...,
) -> Result: ...
@overload
def scan(
    matrix: Array,
    op: str = ...,
    *,
    nan: str = ...,
    fill: Any = ...,
    carry: Result | None = ...,
    first_column: int = ...,
    return_total: Literal[True],
) -> tuple[Array, Array | None, Result]: ...
def scan(
    matrix: Array,
    op: str = "min",
    *,
    nan: str = "skip",
    fill: Any = None,
    carry: Result | None = None,
    first_column: int = 0,
    return_total: bool = False,
) -> Result | tuple[Array, Array | None, Result]:
    """The running best along the last axis and its column, or the running "sum" or "prod" and None.

    To scan in parts, give each its `first_column`, and as `carry` the total of the part before: the pair that
    `return_total` adds to the result.
    """
    with working_at(place_of(matrix)) as call:
        job = _Job.checked(call, matrix, op, nan)
        first = whole_number("first_column", first_column, _abi.WIDE_ROWS)
        options = _abi.ScanOptions(op=job.code, first_column=first, fill=job.fill(fill))
        carried = (None, None) if carry is None else job.take_carry(carry)
        total = job.outputs() if return_total else None
        options.carry_values, options.carry_columns = map(address, carried)
        options.total_values, options.total_columns = map(address, total or (None, None))
        result = job.run("pkm_dense_scan", options, job.outputs(job.matrix.shape[-1]))
        return (*result, job.give(total)) if total else result
