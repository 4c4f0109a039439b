"""Merges each rank's tables with MPI's all-reduce: mpiexec -n 4 python all_reduce.py

A narrow table of selections with one word in a cell is an array of unsigned 64-bit integers in which smaller is better,
so MIN merges it. A table of counts or sums holds signed integers, and SUM merges it.
"""

import hashlib
import pickle
import sys
from typing import Any

import numpy as np
from mpi4py import MPI

import packmin

ROWS, CELLS = 1_000_000, 50_000
TOP_BIT = np.uint64(1 << 63)


def all_reduce_min(world: Any, table: packmin.Table) -> None:
    """Some MPIs, such as Debian's build of MPICH 4.0.2, take an unsigned MIN as signed. With its top bit flipped, a
    word has the same place among signed integers as it had among unsigned ones."""
    words = table.words
    words ^= TOP_BIT
    world.Allreduce(MPI.IN_PLACE, [words.view(np.int64), MPI.INT64_T], op=MPI.MIN)
    words ^= TOP_BIT


def all_rows() -> tuple[Any, Any]:
    random = np.random.default_rng(0)
    return random.integers(0, CELLS, ROWS), random.integers(-5, 100, ROWS).astype(np.float32)


def merge_minima(world: Any, index: Any, values: Any, start: int, end: int) -> bool:
    table = packmin.Table(CELLS, np.float32, "min")
    table.add(index[start:end], values[start:end], first_row=start)
    all_reduce_min(world, table)

    alone = packmin.Table(CELLS, np.float32, "min")
    alone.add(index, values)
    return report(world, "min", np.array_equal(table.words, alone.words), table.result()[1])


def merge_means(world: Any, index: Any, values: Any, start: int, end: int) -> bool:
    table = packmin.Table(CELLS, np.float32, "mean")
    table.add(index[start:end], values[start:end])
    table.all_reduce(lambda words: world.Allreduce(MPI.IN_PLACE, words, op=MPI.SUM))

    alone = packmin.Table(CELLS, np.float32, "mean")
    alone.add(index, values)
    return report(world, "mean", pickle.dumps(table) == pickle.dumps(alone), table.result())


def report(world: Any, op: str, agrees: bool, result: Any) -> bool:
    agreeing = world.allreduce(int(agrees))
    if world.rank == 0:
        digest = hashlib.sha256(result).hexdigest()[:16]
        print(f"{op}: {agreeing} of {world.size} ranks hold the same bytes as one process; digest {digest}")
    return bool(agreeing == world.size)


def main(world: Any) -> None:
    index, values = all_rows()
    start, end = ROWS * world.rank // world.size, ROWS * (world.rank + 1) // world.size
    growing = values * np.geomspace(1e-12, 1e12, ROWS, dtype=np.float32)  # so each rank's sums have other digits
    agreed = merge_minima(world, index, values, start, end), merge_means(world, index, growing, start, end)
    sys.exit(not all(agreed))


if __name__ == "__main__":
    main(MPI.COMM_WORLD)
