"""Runs the benchmark with PyTorch and Datashader among its peers: python -m bench.main LIBBENCH.SO [FLAGS...]"""

import sys

from bench.harness.bridge import (
    BY_INDEX,
    BY_LONG_INDEX,
    BY_MATRIX_ROW,
    BY_OFFSETS,
    BY_PIXEL,
    MIN,
    Job,
    contender,
    run_benchmark,
)


def argmin_by_index(job: Job) -> bool:
    return job.source in (BY_INDEX, BY_LONG_INDEX) and not job.is_sum and job.n == 1


def sum_by_index(job: Job) -> bool:
    return job.source in (BY_INDEX, BY_LONG_INDEX) and bool(job.is_sum)


def sum_by_offsets(job: Job) -> bool:
    return bool(job.source == BY_OFFSETS)


def min_by_pixel(job: Job) -> bool:
    return bool(job.source == BY_PIXEL and job.op == MIN)


def sum_by_pixel(job: Job) -> bool:
    return bool(job.source == BY_PIXEL and job.is_sum)


def dense(job: Job) -> bool:
    return bool(job.source == BY_MATRIX_ROW)


PEERS = [
    contender("torch", "bench.keyed.torch_peer:Torch", argmin_by_index),
    contender("torch", "bench.sums.torch_peer:ScatterAdd", sum_by_index, may_vary=True),
    contender("torch-index-add", "bench.sums.torch_peer:IndexAdd", sum_by_index, may_vary=True),
    contender("torch-deterministic", "bench.sums.torch_peer:Deterministic", sum_by_index, 15, may_vary=True),
    contender("torch", "bench.sums.torch_peer:SegmentReduce", sum_by_offsets, may_vary=True),
    contender("torch", "bench.dense.torch_peer:Torch", dense, may_vary=True),
    # Patient enough for a whole Gaussian, which takes it most of a second.
    contender("datashader", "bench.keyed.datashader_peer:Winners", min_by_pixel, 300, may_vary=True),
    contender("datashader", "bench.keyed.datashader_peer:Sums", sum_by_pixel, 15, may_vary=True),
]

if __name__ == "__main__":
    sys.exit(run_benchmark(sys.argv[1:], PEERS))
