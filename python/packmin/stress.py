"""Puts a kernel of your own under contention, and compares each result with a serial oracle."""

import math
import re
from collections.abc import Callable
from dataclasses import dataclass
from importlib import import_module
from types import SimpleNamespace
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from . import _native
from . import _stress_binding as _binding
from ._header import SUM_CELL_WORDS

__all__ = ["Batch", "Mismatch", "check"]

_TYPES = {"float32": 3, "float64": 4, "int32": 7, "int64": 8, "uint32": 11, "uint64": 12}  # pkm_type
_OPS = {"min": 0, "max": 1, "first": 2, "last": 3, "sum": 8}
_PROPAGATE_NAN = 4


@dataclass(frozen=True)
class Batch:
    """For each i, a kernel offers `values[i]` and `rows[i]` to cell `index[i]` of the table, or adds the value to it.
    The arrays last only for the call."""

    table: Any
    index: Any  # int32
    values: Any
    rows: Any  # int64
    blocks: int  # a launch shape to use if the kernel can. It may have fewer threads than there are rows
    threads: int


class Mismatch(AssertionError):
    """A wrong result. `index`, `values` and `rows` are the smallest input that was seen to fail, as NumPy's arrays, and
    each row was given `copies` times. `check(..., **repeat)` runs the first failing trial again."""

    seed: int
    repeat: dict[str, Any]
    index: NDArray[np.int32]
    values: NDArray[Any]
    rows: NDArray[np.int64]
    copies: int


def check(
    kernel: Callable[[Batch], object],
    dtype: DTypeLike,
    op: str = "min",
    n: int | None = None,
    *,
    arrays: str = "cupy",
    layout: str = "words",
    nan: str = "skip",
    wide: bool = False,
    seed: int | None = None,
    seconds: float | None = None,
    rounds: int | None = None,
    size: str = "medium",
    pattern: str = "*",
    replay: str | None = None,
    shrink_seconds: float = 5,
    hang_seconds: float = 120,
) -> str:
    """Calls `kernel` with batch after batch. Raises Mismatch, or returns the tester's summary.

    `op` is "min", "max", "first", "last" or "sum". `arrays` is "cupy", "torch" or "numba" for the first GPU, or "numpy"
    for the CPU, where several threads call the kernel at once. Under the layout "words", the table is as `Table.words`,
    or for a sum is the header's cells. Under "plain" it is an array of values and one of int64 rows, which start as the
    worst value and -1; or for a sum, an array of totals. The arguments from `seed` on are the tester's flags.
    """
    dtype = np.dtype(dtype)
    _check_choice("dtype", dtype.name if dtype.isnative else dtype.str, _TYPES)
    _check_choice("op", op, _OPS)
    _check_choice("arrays", arrays, ("cupy", "torch", "numba", "numpy"))
    _check_choice("layout", layout, ("words", "plain"))
    _check_choice("nan", nan, ("skip", "propagate"))
    if n is not None and not 1 <= n <= _native.MAX_N:
        raise ValueError(f"n is {n}, but must be from 1 to {_native.MAX_N}")
    if arrays != "numpy":
        _native.gpu_count()
    import_module(arrays)

    def table_at(address: int, cells: int) -> Any:
        shape: tuple[int, ...] = (cells,) if n is None else (cells, n)
        if layout == "plain" and op == "sum":
            return _view(arrays, address, (cells,), dtype)
        if layout == "plain":
            return _view(arrays, address + 8 * math.prod(shape), shape, dtype), _view(arrays, address, shape, "i8")
        if op == "sum":
            shape = (cells, SUM_CELL_WORDS[8 * dtype.itemsize])
        elif wide or dtype.itemsize == 8:
            shape = (*shape, 2)
        return _view(arrays, address, shape, "i8" if arrays == "torch" else "u8")

    def reduce(raw: _binding.RawBatch) -> None:
        index, values, rows = (
            _view(arrays, address, (raw.count,), each)
            for address, each in ((raw.cell, "i4"), (raw.value, dtype), (raw.row, "i8"))
        )
        kernel(Batch(table_at(raw.table, raw.cells), index, values, rows, raw.blocks, raw.threads))

    mismatch = Mismatch()

    def keep_input(count: int, index: int, values: int, first_row: int, copies: int) -> None:
        mismatch.index = _view("numpy", index, (count,), "i4").copy()
        mismatch.values = _view("numpy", values, (count,), dtype).copy()
        mismatch.rows, mismatch.copies = first_row + np.arange(count), copies

    code = _OPS[op] | (_PROPAGATE_NAN if nan == "propagate" else 0)
    subject = (arrays != "numpy", _TYPES[dtype.name], code, n or 1, bool(wide), layout == "plain")
    given = {"seed": seed, "time": seconds, "rounds": rounds, "size": size, "pattern": pattern, "replay": replay}
    given |= {"shrink": shrink_seconds, "hang": hang_seconds}
    flags = [f"--{name}={value}" for name, value in given.items() if value is not None]
    status, report = _binding.run(subject, flags, reduce, keep_input)
    report, repeat = _in_python_terms(report)
    if status == _binding.MISMATCH:
        mismatch.args, mismatch.seed, mismatch.repeat = (report,), repeat["seed"], repeat
        raise mismatch
    if status == _binding.REFUSED:
        raise ValueError(report.splitlines()[0].removeprefix("stress: "))
    if status != _binding.MATCHED:
        raise RuntimeError(report)
    return report


def _check_choice(name: str, value: object, choices: Any) -> None:
    if value not in choices:
        raise ValueError(f"{name} is {value!r}, but must be one of {', '.join(choices)}")


def _view(library: str, address: int, shape: tuple[int, ...], dtype: DTypeLike) -> Any:
    """One of the library's arrays, on the tester's memory."""
    interface = {"version": 2, "data": (address, False), "shape": shape, "typestr": np.dtype(dtype).str}
    if library == "numpy":
        return np.asarray(SimpleNamespace(__array_interface__=interface))
    on_gpu = SimpleNamespace(__cuda_array_interface__=interface)
    if library == "numba":
        return import_module("numba.cuda").as_cuda_array(on_gpu)
    return import_module(library).asarray(on_gpu) if library == "cupy" else import_module(library).as_tensor(on_gpu)


def _in_python_terms(report: str) -> tuple[str, dict[str, Any]]:
    """The report with arguments of `check` in place of its command line, and those arguments."""
    command = re.search(r"stress --seed (\d+) --size (\S+) --only \S+ --pattern (\S+) --replay (\S+)", report)
    if not command:
        return report, {}
    repeat = {"seed": int(command[1]), "size": command[2], "pattern": command[3], "replay": command[4]}
    return report.replace(command[0], ", ".join(f"{name}={value!r}" for name, value in repeat.items())), repeat
