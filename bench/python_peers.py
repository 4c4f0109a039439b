"""Runs the benchmark with PyTorch and Datashader's CUDA kernels among its peers.

usage: python_peers.py LIBBENCH.SO [the benchmark's flags]
"""

import ctypes
import sys
import traceback
import types
import warnings
from collections.abc import Callable
from typing import Any

import cupy
import numpy as np
import pandas as pd
import torch

F64 = 4
MIN, MAX, FIRST, LAST = range(4)


class Job(ctypes.Structure):
    """bench_job, in bench.h."""

    _fields_ = (
        ("rows", ctypes.c_uint64),
        *((name, ctypes.c_uint32) for name in ("width", "height", "n", "type", "op", "points")),
        *((name, ctypes.c_void_p) for name in ("index", "x", "y", "values", "out_values", "out_rows")),
    )

    def array(self, name: str, dtype: str | None = None) -> Any:
        length = self.width * self.height * self.n if name.startswith("out_") else self.rows
        kind = np.dtype(dtype or ("f8" if self.type == F64 else "f4"))
        memory = cupy.cuda.UnownedMemory(getattr(self, name), length * kind.itemsize, None)
        return cupy.ndarray(length, kind, cupy.cuda.MemoryPointer(memory, 0))


Contender = ctypes.CFUNCTYPE(ctypes.c_int, ctypes.POINTER(Job))


class Peer(ctypes.Structure):
    """peer, in bench.h."""

    _fields_ = (
        ("name", ctypes.c_char_p),
        ("run", Contender),
        ("prepare", Contender),
        ("patience_ms", ctypes.c_double),
        ("ties_may_vary", ctypes.c_int),
    )


def contender(function: Callable[[Job], bool]) -> Any:
    def call(job: Any) -> bool:
        try:
            return function(job.contents)
        except Exception:  # It cannot pass through C. The outputs stay unwritten, and so are reported as wrong.
            traceback.print_exc()
            return True

    return Contender(call)


class Torch:
    """scatter_reduce, and a second pass for the row. Its int64 index and its row numbers are made beforehand."""

    def prepare(self, job: Job) -> bool:
        if job.points or job.n > 1:
            return False
        self.index = torch.from_dlpack(job.array("index", "i4")).long()
        self.numbers = torch.arange(job.rows, device="cuda")
        self.values = torch.from_dlpack(job.array("values"))
        self.out_values = torch.from_dlpack(job.array("out_values"))
        self.out_rows = torch.from_dlpack(job.array("out_rows", "i8"))
        return True

    def run(self, job: Job) -> bool:
        index, numbers, values = self.index[: job.rows], self.numbers[: job.rows], self.values[: job.rows]
        if job.op in (MIN, MAX):
            self.out_values.fill_(torch.inf if job.op == MIN else -torch.inf)
            self.out_values.scatter_reduce_(0, index, values, "amin" if job.op == MIN else "amax")
            numbers = torch.where(values == self.out_values[index], numbers, job.rows)
        none = -1 if job.op == LAST else job.rows
        self.out_rows.fill_(none).scatter_reduce_(0, index, numbers, "amax" if job.op == LAST else "amin")
        empty = self.out_rows == none
        self.out_rows.masked_fill_(empty, -1)
        if job.op in (FIRST, LAST):
            self.out_values.copy_(values[self.out_rows])
        self.out_values.masked_fill_(empty, torch.nan)
        return True


class Column:
    """As much of a cuDF series as Datashader's kernels use."""

    def __init__(self, values: Any) -> None:
        self.values = values
        self.dtype = values.dtype

    def to_cupy(self, **_: object) -> Any:
        return self.values


class Frame(dict[str, Column]):
    attrs = None

    def __len__(self) -> int:
        return len(self["x"].values)


class Datashader:
    """where(min) and where(min_n), through Datashader's own pipeline, on a frame that stands in for cuDF's."""

    def __init__(self) -> None:
        vars(np).setdefault("row_stack", np.vstack)  # numba-cuda 0.30 needs it, and NumPy 2.5 has none
        cudf = types.ModuleType("cudf")
        dtypes = types.SimpleNamespace(dtypes=types.SimpleNamespace(CategoricalDtype=Column))
        vars(cudf).update(DataFrame=Frame, Series=Column, Index=Column, core=dtypes, __version__="25.10")
        sys.modules["cudf"] = cudf
        import datashader.data_libraries.pandas

        warnings.filterwarnings("ignore", ".*Grid size")
        self.library = datashader
        empty = pd.DataFrame({name: np.empty(0, "f4") for name in "xyv"})
        self.schema = datashader.utils.dshape_from_pandas(empty).measure
        for n in (1, 4):  # compiles the kernels
            self.winners(Frame({name: Column(cupy.zeros(1, "f4")) for name in "xyv"}), 1, 1, n)

    def winners(self, frame: Frame, width: int, height: int, n: int) -> Any:
        ds = self.library
        reduction = ds.where(ds.min("v") if n == 1 else ds.min_n("v", n))
        canvas = ds.Canvas(width, height, (0, 1), (0, 1))
        pipeline = ds.data_libraries.pandas.default
        return pipeline(ds.glyphs.Point("x", "y"), frame, self.schema, canvas, reduction, cuda=True).data.ravel()

    def prepare(self, job: Job) -> bool:
        return bool(job.points) and job.op == MIN

    def run(self, job: Job) -> bool:
        values = job.array("values")
        frame = Frame(x=Column(job.array("x")), y=Column(job.array("y")), v=Column(values))
        rows = self.winners(frame, job.width, job.height, job.n)
        job.array("out_rows", "i8")[:] = rows
        job.array("out_values")[:] = cupy.where(rows < 0, np.nan, values[rows])
        return True


def make_peers() -> Any:
    by_torch, by_datashader = Torch(), Datashader()
    return (Peer * 2)(
        Peer(b"torch", contender(by_torch.run), contender(by_torch.prepare), 0, False),
        # Patient enough for a whole Gaussian, which takes it most of a second.
        Peer(b"datashader", contender(by_datashader.run), contender(by_datashader.prepare), 300, True),
    )


def main(arguments: list[str], peers: Any) -> int:
    words = (ctypes.c_char_p * (len(arguments) + 1))(*map(str.encode, arguments))
    return int(ctypes.CDLL(arguments[0]).bench_main(len(arguments), words, peers, len(peers)))


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:], make_peers()))
