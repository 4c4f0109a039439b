"""Datashader's CUDA kernels on points, through its own pipeline, on a frame that stands in for cuDF's."""

import functools
import sys
import types
import warnings
from typing import Any

import cupy
import numpy as np
import pandas as pd
from bench.harness.bridge import ANY, COUNT, MEAN, SUM, SUMMARY, Job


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


@functools.cache
def datashader() -> Any:
    vars(np).setdefault("row_stack", np.vstack)  # numba-cuda 0.30 needs it, and NumPy 2.5 has none
    cudf = types.ModuleType("cudf")
    dtypes = types.SimpleNamespace(dtypes=types.SimpleNamespace(CategoricalDtype=Column))
    vars(cudf).update(DataFrame=Frame, Series=Column, Index=Column, core=dtypes, __version__="25.10")
    sys.modules["cudf"] = cudf
    import datashader.data_libraries.pandas

    warnings.filterwarnings("ignore", ".*Grid size")
    return datashader


class Points:
    def __init__(self, job: Job, reduction: Any) -> None:
        self.reduction = reduction
        self.names = {"x": "x", "y": "y"} | ({"v": "values"} if job.value_bytes else {})
        empty = pd.DataFrame({name: np.empty(0, "f4") for name in self.names})
        self.schema = datashader().utils.dshape_from_pandas(empty).measure
        self.aggregate(job, rows=1)  # compiles the kernels

    def aggregate(self, job: Job, rows: int | None = None) -> Any:
        ds = datashader()
        frame = Frame({name: Column(job.array(field, "f4")[:rows]) for name, field in self.names.items()})
        canvas = ds.Canvas(job.width, job.height, (0, 1), (0, 1))
        pipeline = ds.data_libraries.pandas.default
        return pipeline(ds.glyphs.Point("x", "y"), frame, self.schema, canvas, self.reduction, cuda=True)


class Winners(Points):
    def __init__(self, job: Job) -> None:
        ds = datashader()
        super().__init__(job, ds.where(ds.min("v") if job.n == 1 else ds.min_n("v", job.n)))

    def run(self, job: Job) -> bool:
        rows = self.aggregate(job).data.ravel()
        job.array("out_positions", "i8")[:] = rows
        job.array("out_values")[:] = cupy.where(rows < 0, np.nan, job.array("values")[rows])
        return True


class Sums(Points):
    """It adds in f64, and gives NaN for an empty sum."""

    def __init__(self, job: Job) -> None:
        ds = datashader()
        summary = ds.summary(hits=ds.count(), heat=ds.mean("v"), low=ds.min("v"), high=ds.max("v"))
        reductions = {COUNT: ds.count(), ANY: ds.any(), SUM: ds.sum("v"), MEAN: ds.mean("v"), SUMMARY: summary}
        super().__init__(job, reductions[job.op])

    def run(self, job: Job) -> bool:
        result = self.aggregate(job)
        if job.op == SUMMARY:
            job.array("out_values", "i8")[:] = result["hits"].data.ravel()
            for part, name in enumerate(("heat", "low", "high")):
                job.array("out_values", start=(8 + 4 * part) * job.slots)[:] = result[name].data.ravel()
        else:
            cells = result.data.ravel()
            out = job.array("out_values", {COUNT: "i8", ANY: "u1"}.get(job.op))
            out[:] = cupy.where(cupy.isnan(cells), 0, cells) if job.op == SUM else cells
        return True
