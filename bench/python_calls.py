"""Times whole Python calls at everyday sizes by the wall clock, on the CPU and, if there is one, on the GPU.

"Host" is the time until a call returns, and "done" until its work has ended too. Each call starts on an idle GPU, and
its time includes freeing an earlier call's results. Every timed result is checked after each round, against a sort or
the sum of fractions.
"""

import argparse
import importlib.util
import statistics
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

import numpy as np
from numpy.typing import NDArray

import packmin

RANDOM = np.random.default_rng(0)
ROWS, GROUPS = 1000, 100
CALLS_IN_A_ROUND = 25


@dataclass(frozen=True)
class Case:
    name: str
    run: Callable[[], tuple[Any, ...]]
    expected: tuple[NDArray[Any], ...]


@dataclass(frozen=True)
class Problem:
    """Every group has a row, so that each peer's result is the same."""

    index: NDArray[Any]
    values: NDArray[Any]
    groups: int
    best: tuple[NDArray[Any], NDArray[Any]]

    @staticmethod
    def random(rows: int, groups: int, *features: int) -> "Problem":
        index = RANDOM.permutation(np.arange(rows) % groups)
        values = RANDOM.standard_normal((rows, *features), np.float32)
        columns = values.reshape(rows, -1).T
        firsts = np.searchsorted(np.sort(index), np.arange(groups))
        winners = np.stack([np.lexsort((column, index))[firsts] for column in columns], 1).reshape(groups, *features)
        return Problem(index, values, groups, (np.take_along_axis(values, winners, 0), winners))


def on_host(array: Any) -> NDArray[Any]:
    return np.asarray(
        array.detach().cpu() if hasattr(array, "cpu") else array.get() if hasattr(array, "get") else array
    )


def keyed_cases(library: str, convert: Callable[[Any], Any], device: Any) -> Iterator[Case]:
    problem = Problem.random(ROWS, GROUPS)
    index, values = convert(problem.index), convert(problem.values)
    x, y = convert(problem.index % 10 + 0.5), convert(problem.index // 10 + 0.5)
    yield Case(f"{library}: `scatter`", lambda: packmin.scatter(index, values, GROUPS), problem.best)
    if str(device) != "cpu":
        yield Case(
            f'{library}: `scatter`, `out_of_range="skip"`',
            lambda: packmin.scatter(index, values, GROUPS, out_of_range="skip"),
            problem.best,
        )
    squares = tuple(part.reshape(10, 10) for part in problem.best)
    yield Case(f"{library}: `points`", lambda: packmin.points(x, y, values, (10, 10), (0, 10), (0, 10)), squares)

    table = packmin.Table(GROUPS, np.float32, device=device)

    def add_and_read() -> Any:
        table.add(index, values, first_row=0, out_of_range="skip")
        return table.result()

    yield Case(f"{library}: `Table.add` and `result`", add_and_read, problem.best)
    yield from sum_cases(library, convert, device, problem)


def sum_cases(library: str, convert: Callable[[Any], Any], device: Any, problem: Problem) -> Iterator[Case]:
    index, values = convert(problem.index), convert(problem.values)
    totals = [sum(map(Fraction, problem.values[problem.index == group].tolist())) for group in range(GROUPS)]
    counts = np.bincount(problem.index)
    sums, means = np.array(totals, np.float32), np.array([total / (ROWS // GROUPS) for total in totals], np.float32)
    yield Case(f"{library}: `by_index` and `sum`", lambda: (packmin.by_index(index, GROUPS).sum(values),), (sums,))
    groups = packmin.by_index(index, GROUPS, out_of_range="skip")
    yield Case(f'{library}: `sum` again, `out_of_range="skip"`', lambda: (groups.sum(values),), (sums,))

    def agg() -> tuple[Any, ...]:
        found = groups.agg(count=("count", None), mean=("mean", values), min=("min", values))
        return found["count"], found["mean"], *found["min"]

    yield Case(f"{library}: `agg` of count, mean and min, likewise", agg, (counts, means, *problem.best))
    table = packmin.Table(GROUPS, np.float32, "mean", device=device)

    def add_and_read() -> tuple[Any, ...]:
        table.add(index, values, out_of_range="skip")
        return (table.result(),)

    yield Case(f"{library}: `Table.add` and `result`, of means", add_and_read, (means,))


def arrow_cases() -> Iterator[Case]:
    import pyarrow

    problem = Problem.random(ROWS, GROUPS)
    index, values = pyarrow.array([*problem.index, None]), pyarrow.array([*problem.values, np.float32(-9)])
    yield Case("pyarrow, with a null: `scatter`", lambda: packmin.scatter(index, values, GROUPS), problem.best)


def cupy_cases() -> Iterator[Case]:
    import cupy

    yield from keyed_cases("CuPy", cupy.asarray, cupy.cuda.Device())
    given = RANDOM.standard_normal((1024, 1024), np.float32)
    matrix, columns = cupy.asarray(given), given.argsort(axis=1, kind="stable")[:, 0]
    yield Case("CuPy: `reduce`, 1024 x 1024", lambda: packmin.reduce(matrix), (given.min(axis=1), columns))
    yield Case("CuPy's own `argmin`, 1024 x 1024", lambda: (matrix.argmin(1),), (columns,))
    yield Case("CuPy's own read of one element: one wait", lambda: (matrix[0, :1].get(),), (given[0, :1],))


def torch_cases(rows: int, groups: int, *features: int) -> Iterator[Case]:
    import torch

    from packmin.torch import scatter_min

    problem = Problem.random(rows, groups, *features)
    index, src = torch.tensor(problem.index, device="cuda"), torch.tensor(problem.values, device="cuda")
    weights = src.clone().requires_grad_()
    spread = index.view(-1, *[1] * len(features)).expand_as(src)

    def amin() -> tuple[Any, ...]:
        return (src.new_zeros(groups, *features).scatter_reduce_(0, spread, src, "amin", include_self=False),)

    def with_argument() -> tuple[Any, ...]:
        (least,) = amin()
        positions = torch.arange(rows, device="cuda").view(-1, *[1] * len(features))
        hits = torch.where(src == least.gather(0, spread), positions, rows)
        return least, torch.full_like(least, rows, dtype=torch.long).scatter_reduce_(0, spread, hits, "amin")

    size = " x ".join(f"{length:,}" for length in (rows, *features)) + f" into {groups:,}"
    yield Case(f"`packmin.torch`, {size}", lambda: scatter_min(src, index, 0, dim_size=groups), problem.best)
    yield Case("the same, needing a gradient", lambda: scatter_min(weights, index, 0, dim_size=groups), problem.best)
    yield Case("PyTorch's own `amin`", amin, problem.best[:1])
    yield Case("PyTorch's own `amin`, and a pass for the argument", with_argument, problem.best)


def gpu_cases() -> Iterator[Case]:
    import torch

    yield from cupy_cases()
    yield from keyed_cases("PyTorch", lambda array: torch.tensor(array, device="cuda"), torch.device("cuda"))
    for size in [(10**4, 10**3), (10**6, 10**4), (10**4, 2708, 64)]:
        yield from torch_cases(*size)


def report(case: Case, rounds: int, wait: Callable[[], Any]) -> None:
    host, done = [], []
    results = [case.run() for _ in range(CALLS_IN_A_ROUND)]
    for _ in range(rounds):
        for i in range(CALLS_IN_A_ROUND):
            wait()
            start = time.perf_counter()
            results[i] = case.run()
            returned = time.perf_counter()
            wait()
            done.append(time.perf_counter() - start)
            host.append(returned - start)
        pairs = (pair for result in results for pair in zip(result, case.expected, strict=True))
        if not all(np.array_equal(on_host(found), expected) for found, expected in pairs):
            raise SystemExit(f"wrong result from {case.name}")
    print(f"| {case.name} | {statistics.median(host) * 1e6:.1f} | {statistics.median(done) * 1e6:.1f} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=20)
    parser.add_argument("--cpu", action="store_true", help="leave the GPU out")
    options = parser.parse_args()

    calls = options.rounds * CALLS_IN_A_ROUND
    print(f"Median of {calls}, in microseconds; {ROWS:,} float32 rows into {GROUPS} groups unless said\n")
    print("| call | host | done |\n| --- | --- | --- |")
    for case in (*keyed_cases("NumPy", np.asarray, "cpu"), *arrow_cases()):
        report(case, options.rounds, lambda: None)
    if not options.cpu and importlib.util.find_spec("cupy"):
        import cupy

        for case in gpu_cases():
            report(case, options.rounds, cupy.cuda.runtime.deviceSynchronize)


if __name__ == "__main__":
    main()
