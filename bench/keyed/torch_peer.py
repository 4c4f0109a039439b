"""PyTorch on the keyed jobs."""

import torch
from bench.harness.bridge import FIRST, LAST, MAX, MIN, Job


class Torch:
    """scatter_reduce, and a second pass for the row. Its int64 index and its row numbers are made beforehand."""

    def __init__(self, job: Job) -> None:
        self.index = torch.from_dlpack(job.array("index", "i4")).long()
        self.numbers = torch.arange(job.rows, device="cuda")
        self.values = torch.from_dlpack(job.array("values"))
        self.out_values = torch.from_dlpack(job.array("out_values"))
        self.out_rows = torch.from_dlpack(job.array("out_positions", "i8"))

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
