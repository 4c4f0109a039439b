"""Lets peers written in Python compete in the C harness, which times and checks them on its own arrays."""

import ctypes
import traceback
from collections.abc import Callable
from typing import Any, Protocol

import cupy
import numpy as np

MIN, MAX, FIRST, LAST = range(4)
BY_INDEX, BY_PIXEL, BY_MATRIX_ROW = range(3)


class Job(ctypes.Structure):
    """The leading fields of bench_job, in job.h."""

    _fields_ = (
        *((name, ctypes.c_uint64) for name in ("rows", "columns", "slots")),
        *((name, ctypes.c_uint32) for name in ("width", "height", "n", "value_bytes")),
        *((name, ctypes.c_int) for name in ("op", "is_scan", "is_sum", "source", "input")),
        *((name, ctypes.c_void_p) for name in ("index", "x", "y", "values", "out_values", "out_positions")),
    )

    def array(self, name: str, dtype: str | None = None) -> Any:
        length = self.slots if name.startswith("out_") else self.rows * self.columns
        kind = np.dtype(dtype or f"f{self.value_bytes}")
        memory = cupy.cuda.UnownedMemory(getattr(self, name), length * kind.itemsize, None)
        return cupy.ndarray(length, kind, cupy.cuda.MemoryPointer(memory, 0))


JobFunction = ctypes.CFUNCTYPE(ctypes.c_int, ctypes.POINTER(Job))


class Contender(ctypes.Structure):
    """contender, in harness.h."""

    _fields_ = (
        ("name", ctypes.c_char_p),
        ("run", JobFunction),
        ("prepare", JobFunction),
        ("patience_ms", ctypes.c_double),
        ("ties_may_vary", ctypes.c_int),
        ("is_packmin", ctypes.c_int),
    )


class Peer(Protocol):
    def prepare(self, job: Job) -> bool: ...
    def run(self, job: Job) -> bool: ...


def job_function(function: Callable[[Job], bool]) -> Any:
    def call(job: Any) -> bool:
        try:
            return function(job.contents)
        except Exception:  # It cannot pass through C. The outputs stay unwritten, and so are reported as wrong.
            traceback.print_exc()
            return True

    return JobFunction(call)


def contender(name: str, peer: Peer, patience_ms: float = 0, ties_may_vary: bool = False) -> Contender:
    return Contender(name.encode(), job_function(peer.run), job_function(peer.prepare), patience_ms, ties_may_vary)


def run_benchmark(arguments: list[str], peers: list[Contender]) -> int:
    """`arguments` are the path of libbench.so and its flags. Both C arrays end with a zeroed item."""
    argv = (ctypes.c_char_p * (len(arguments) + 1))(*map(str.encode, arguments))
    return int(ctypes.CDLL(arguments[0]).bench_main(len(arguments), argv, (Contender * (len(peers) + 1))(*peers)))
