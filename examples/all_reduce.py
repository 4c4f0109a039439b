"""Merges each rank's table with one MPI MIN all-reduce: mpiexec -n 4 python all_reduce.py

A narrow table with one word in a cell is an array of unsigned 64-bit integers in which smaller is better.
"""

import hashlib
import sys
from typing import Any

import numpy as np
from mpi4py import MPI

import packmin

ROWS, CELLS = 1_000_000, 50_000
TOP_BIT = np.uint64(1 << 63)


def all_reduce(world: Any, table: packmin.Table) -> None:
    """Some MPIs, such as Debian's build of MPICH 4.0.2, take an unsigned MIN as signed. With its top bit flipped, a
    word has the same place among signed integers as it had among unsigned ones."""
    words = table.words
    words ^= TOP_BIT
    world.Allreduce(MPI.IN_PLACE, [words.view(np.int64), MPI.INT64_T], op=MPI.MIN)
    words ^= TOP_BIT


def all_rows() -> tuple[Any, Any]:
    random = np.random.default_rng(0)
    return random.integers(0, CELLS, ROWS), random.integers(-5, 100, ROWS).astype(np.float32)


def main(world: Any) -> None:
    index, values = all_rows()
    start, end = ROWS * world.rank // world.size, ROWS * (world.rank + 1) // world.size

    table = packmin.Table(CELLS, np.float32, "min")
    table.add(index[start:end], values[start:end], first_row=start)
    all_reduce(world, table)

    alone = packmin.Table(CELLS, np.float32, "min")
    alone.add(index, values)
    agreeing = world.allreduce(int(np.array_equal(table.words, alone.words)))
    if world.rank == 0:
        digest = hashlib.sha256(table.result()[1]).hexdigest()[:16]
        print(f"{agreeing} of {world.size} ranks hold the same words as one process; digest {digest}")
    sys.exit(agreeing != world.size)


if __name__ == "__main__":
    main(MPI.COMM_WORLD)
