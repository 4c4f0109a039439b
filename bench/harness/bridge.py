"""Lets peers written in Python compete in the C harness, which times and checks them on its own arrays."""

import ctypes
import pkgutil
import traceback
from collections.abc import Callable
from typing import Any

MIN, MAX, FIRST, LAST = range(4)
SUM, COUNT, ANY, MEAN, VAR, SUMMARY = 8, 48, 80, 96, 144, 1000
BY_INDEX, BY_PIXEL, BY_MATRIX_ROW, BY_LONG_INDEX, BY_OFFSETS = range(5)
FAILED = -1


class Job(ctypes.Structure):
    """The leading fields of bench_job, in job.h."""

    _fields_ = (
        *((name, ctypes.c_uint64) for name in ("rows", "columns", "slots")),
        *((name, ctypes.c_uint32) for name in ("width", "height", "n", "value_bytes")),
        *((name, ctypes.c_int) for name in ("op", "is_scan", "is_sum", "source", "input")),
        *((name, ctypes.c_void_p) for name in ("index", "x", "y", "values", "out_values", "out_positions")),
        *((name, ctypes.c_void_p) for name in ("long_index", "offsets")),
        ("all_rows", ctypes.c_uint64),
    )

    def array(self, name: str, dtype: str | None = None, start: int = 0) -> Any:
        """A CuPy view of a field's array, from `start` bytes in."""
        import cupy

        lengths = {"values": self.rows * self.columns, "offsets": self.slots // self.n + 1}
        length = self.slots if name.startswith("out_") else lengths.get(name, self.rows)
        kind = cupy.dtype(dtype or f"f{self.value_bytes}")
        memory = cupy.cuda.UnownedMemory(getattr(self, name) + start, length * kind.itemsize, None)
        return cupy.ndarray(length, kind, cupy.cuda.MemoryPointer(memory, 0))


JobFunction = ctypes.CFUNCTYPE(ctypes.c_int, ctypes.POINTER(Job))


class Contender(ctypes.Structure):
    """contender, in harness.h."""

    _fields_ = (
        ("name", ctypes.c_char_p),
        ("run", JobFunction),
        ("prepare", JobFunction),
        ("patience_ms", ctypes.c_double),
        ("may_vary", ctypes.c_int),
        ("is_packmin", ctypes.c_int),
    )


_current: list[Any] = []  # the peer whose turn it is, so that only one holds memory


def job_function(function: Callable[[Job], bool]) -> Any:
    def call(job: Any) -> int:
        try:
            return int(function(job.contents))
        except Exception:  # It cannot pass through C.
            traceback.print_exc(limit=-3)
            return FAILED

    return JobFunction(call)


def contender(
    name: str, peer: str, takes: Callable[[Job], bool], patience_ms: float = 0, may_vary: bool = False
) -> Contender:
    """`peer` names a class as "module:Class". It is made anew for each job that it `takes`, and has a method `run`.

    The harness forks, and a GPU's context does not survive that. So nothing that may make one is imported before then.
    """

    def prepare(job: Job) -> bool:
        if takes(job):
            _current.clear()
            _current.append(pkgutil.resolve_name(peer)(job))
        return takes(job)

    return Contender(
        name.encode(), job_function(lambda job: _current[0].run(job)), job_function(prepare), patience_ms, may_vary
    )


def run_benchmark(arguments: list[str], peers: list[Contender]) -> int:
    """`arguments` are the path of libbench.so and its flags. Both C arrays end with a zeroed item."""
    argv = (ctypes.c_char_p * (len(arguments) + 1))(*map(str.encode, arguments))
    return int(ctypes.CDLL(arguments[0]).bench_main(len(arguments), argv, (Contender * (len(peers) + 1))(*peers)))
