"""Runs the benchmark with PyTorch and Datashader among its peers: python -m bench.main LIBBENCH.SO [FLAGS...]"""

import sys

from bench.dense import python_peers as dense
from bench.harness.bridge import contender, run_benchmark
from bench.keyed import python_peers as keyed

if __name__ == "__main__":
    peers = [
        contender("torch", keyed.Torch()),
        # Patient enough for a whole Gaussian, which takes it most of a second.
        contender("datashader", keyed.Datashader(), patience_ms=300, ties_may_vary=True),
        contender("torch", dense.Torch(), ties_may_vary=True),
    ]
    sys.exit(run_benchmark(sys.argv[1:], peers))
