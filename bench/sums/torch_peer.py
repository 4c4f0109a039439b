"""PyTorch on the sums jobs. Its int64 index is made beforehand."""

from typing import Any

import torch
from bench.harness.bridge import ANY, COUNT, MEAN, SUM, Job


class IndexAdd:
    def __init__(self, job: Job) -> None:
        self.index = torch.from_dlpack(job.array("index", "i4")).long()
        self.out = torch.from_dlpack(job.array("out_values", {COUNT: "i8", ANY: "u1"}.get(job.op)))
        self.one = self.out.new_ones((), dtype=torch.int64 if job.op == COUNT else torch.int32)
        if job.value_bytes:
            self.values = torch.from_dlpack(job.array("values"))
        if job.n > 1:
            self.out, self.values = self.out.view(-1, job.n), self.values.view(-1, job.n)

    def add(self, out: Any, index: Any, values: Any) -> Any:
        return out.index_add_(0, index, values)

    def run(self, job: Job) -> bool:
        index, ones, out = self.index[: job.rows], self.one.expand(job.rows), self.out.zero_()
        if job.op == ANY:
            out.index_fill_(0, index, 1)
            return True
        self.add(out, index, ones if job.op == COUNT else self.values[: job.rows])
        if job.op in (COUNT, SUM):
            return True
        counts = self.add(ones.new_zeros(job.slots), index, ones)
        out /= counts
        if job.op != MEAN:
            squares = self.add(torch.zeros_like(out), index, self.values[: job.rows].square())
            torch.sub(squares / counts, out.square(), out=out)
        return True


class ScatterAdd(IndexAdd):
    def add(self, out: Any, index: Any, values: Any) -> Any:
        return out.scatter_add_(0, index[:, None].expand_as(values) if values.ndim > 1 else index, values)


class Deterministic(IndexAdd):
    def run(self, job: Job) -> bool:
        torch.use_deterministic_algorithms(True)
        torch.utils.deterministic.fill_uninitialized_memory = False  # only an aid to debugging, which costs time
        try:
            return super().run(job)
        finally:
            torch.use_deterministic_algorithms(False)


class SegmentReduce:
    def __init__(self, job: Job) -> None:
        self.offsets = torch.from_dlpack(job.array("offsets", "i8"))
        self.values = torch.from_dlpack(job.array("values"))
        self.out = torch.from_dlpack(job.array("out_values"))

    def run(self, job: Job) -> bool:
        if job.rows < job.all_rows:  # The offsets are for all the rows.
            return False
        self.out.copy_(torch.segment_reduce(self.values, "sum", offsets=self.offsets, unsafe=True))
        return True
