"""PyTorch and Datashader's CUDA kernels on the keyed jobs."""

import sys
import types
import warnings
from typing import Any

import cupy
import numpy as np
import pandas as pd
import torch
from bench.harness.bridge import BY_INDEX, BY_PIXEL, FIRST, LAST, MAX, MIN, Job


class Torch:
    """scatter_reduce, and a second pass for the row. Its int64 index and its row numbers are made beforehand."""

    def prepare(self, job: Job) -> bool:
        if job.source != BY_INDEX or job.n > 1:
            return False
        self.index = torch.from_dlpack(job.array("index", "i4")).long()
        self.numbers = torch.arange(job.rows, device="cuda")
        self.values = torch.from_dlpack(job.array("values"))
        self.out_values = torch.from_dlpack(job.array("out_values"))
        self.out_rows = torch.from_dlpack(job.array("out_positions", "i8"))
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
        return bool(job.source == BY_PIXEL and job.op == MIN)

    def run(self, job: Job) -> bool:
        values = job.array("values")
        frame = Frame(x=Column(job.array("x")), y=Column(job.array("y")), v=Column(values))
        rows = self.winners(frame, job.width, job.height, job.n)
        job.array("out_positions", "i8")[:] = rows
        job.array("out_values")[:] = cupy.where(rows < 0, np.nan, values[rows])
        return True
