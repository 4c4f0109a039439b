"""PyTorch on the dense jobs."""

import torch
from bench.harness.bridge import Job


class Torch:
    """min, topk, cummin and cumsum, each writing straight into the job's outputs."""

    def __init__(self, job: Job) -> None:
        self.matrix = torch.from_dlpack(job.array("values")).view(job.rows, -1)
        self.values = torch.from_dlpack(job.array("out_values")).view(job.rows, -1)
        if not job.is_sum:
            self.columns = torch.from_dlpack(job.array("out_positions", "i8")).view(job.rows, -1)

    def run(self, job: Job) -> bool:
        if job.is_sum:
            torch.cumsum(self.matrix, dim=1, out=self.values)
        elif job.is_scan:
            torch.cummin(self.matrix, dim=1, out=(self.values, self.columns))
        elif job.n > 1:
            torch.topk(self.matrix, job.n, dim=1, largest=False, out=(self.values, self.columns))
        else:
            torch.min(self.matrix, dim=1, keepdim=True, out=(self.values, self.columns))
        return True
