"""Times Packmin and its peers on more and more CPU cores, and prints a JSON object for each case."""

import argparse
import json
import math
import os
import re
import statistics
import sys
import time
import traceback
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property, partial
from pathlib import Path
from typing import Any, NamedTuple

import dask
import dask.dataframe
import datashader as ds
import numbagg
import numpy as np
import pandas as pd

import packmin

SIDE = 1024
CELLS = SIDE * SIDE
SIGMAS = {"uniform": None, "gaussian": 0.02, "hot": 0.0005}  # as a share of the canvas's width
PARTITIONS = 64
CANVAS = ds.Canvas(SIDE, SIDE, (0, 1), (0, 1))


class Rows:
    """Points in the unit square, the index of each one's pixel, and normal values."""

    def __init__(self, count: int, sigma: float | None) -> None:
        random = np.random.default_rng(1)
        self.x, self.y = (
            random.standard_normal(count, "f4") * sigma + 0.5 if sigma else random.random(count, "f4") for _ in "xy"
        )
        self.index = (self.y * SIDE).astype("i8") * SIDE + (self.x * SIDE).astype("i8")
        self.f64 = random.standard_normal(count)
        self.f32 = self.f64.astype("f4")
        self.frame = pd.DataFrame({"x": self.x, "y": self.y, "v": self.f32}, copy=False)
        self.partitions = dask.dataframe.from_pandas(self.frame, npartitions=PARTITIONS).persist()

    def by_index(self, threads: int) -> Any:
        return packmin.by_index(self.index, CELLS, threads=threads)

    def by_pixel(self, threads: int) -> Any:
        return packmin.by_pixel(self.x, self.y, (SIDE, SIDE), (0, 1), (0, 1), threads=threads)

    @cached_property
    def counts(self) -> Any:
        return np.bincount(self.index, minlength=CELLS)


# A check takes whether a result may vary, as a peer's does, and the result. None uses anything of Packmin.
Check = Callable[[bool, Any], bool]


def check_counts(rows: Rows) -> Check:
    return lambda _, found: np.array_equal(found, rows.counts)


def check_last(rows: Rows) -> Check:
    last = np.full(CELLS, -1)
    np.maximum.at(last, rows.index, np.arange(len(rows.index)))
    right = np.where(last < 0, np.nan, rows.f32[last])
    return lambda _, found: np.array_equal(found, right, equal_nan=True)


def check_lowest(rows: Rows, n: int) -> Check:
    """For the rows of each cell's n lowest values. A peer may give any row that ties, and NaN for none."""
    left, right = rows.f32.copy(), np.full((CELLS, n), -1)
    for rank in range(n):
        least = np.full(CELLS, np.inf, "f4")
        np.minimum.at(least, rows.index, left)
        tied = np.flatnonzero((left == least[rows.index]) & (left < np.inf))
        cells, first = np.unique(rows.index[tied], return_index=True)
        right[cells, rank] = tied[first]
        left[tied[first]] = np.inf

    def check(may_vary: bool, found: Any) -> bool:
        found, wanted = np.nan_to_num(found, nan=-1).astype("i8"), right.ravel()
        ties = (found >= 0) & (wanted >= 0) & (rows.f32[found] == rows.f32[wanted])
        return bool(np.all((found == wanted) | (may_vary & ties & (rows.index[found] == rows.index[wanted]))))

    return check


def exact_sums(index: Any, values: Any) -> Any:
    """Cuts the values into slices of 24 bits, whose sums are exact in f64 for up to 2^29 rows."""
    rest, slices = values.astype("f8"), []
    while rest.any():
        unit = 2.0 ** (math.frexp(np.abs(rest).max())[1] - 24)
        upper = np.rint(rest / unit) * unit
        rest -= upper
        slices.append(np.bincount(index, upper, CELLS))
    terms = np.transpose(slices).tolist()
    totals = np.array([math.fsum(cell) for cell in terms])
    if values.dtype == np.float64:
        return totals
    # Rounding to odd first makes the two roundings act as one.
    lost = np.array([math.fsum([*cell, -total]) for cell, total in zip(terms, totals.tolist(), strict=True)])
    must_move = (lost != 0) & (totals.view("i8") % 2 == 0)
    return np.where(must_move, np.nextafter(totals, np.copysign(np.inf, lost)), totals).astype("f4")


def check_sums(rows: Rows, values: Any) -> Check:
    """A peer may have the rounding errors of any order, and NaN for an empty cell."""
    right = exact_sums(rows.index, values)
    slack = (rows.counts + 1) * np.finfo(values.dtype).eps / 2 * np.bincount(rows.index, np.abs(values), CELLS)
    return lambda may_vary, found: bool(
        np.all(np.abs(np.nan_to_num(found) - right) <= slack) if may_vary else found.tobytes() == right.tobytes()
    )


def check_summary(rows: Rows) -> Check:
    """For the count, sum, min and max of each cell, one after another."""
    extremes, check_sum = np.full((2, CELLS), np.nan, "f4"), check_sums(rows, rows.f32)
    np.fmin.at(extremes[0], rows.index, rows.f32)
    np.fmax.at(extremes[1], rows.index, rows.f32)

    def check(may_vary: bool, found: Any) -> bool:
        parts = found.reshape(4, CELLS)
        return (
            np.array_equal(parts[0], rows.counts)
            and check_sum(may_vary, parts[1] if may_vary else parts[1].astype("f4"))
            and np.array_equal(parts[2:], extremes, equal_nan=True)
        )

    return check


def summary(rows: Rows, threads: int) -> Any:
    values = rows.f32
    found = rows.by_pixel(threads).agg(a=("count", None), b=("sum", values), c=("min", values), d=("max", values))
    return [found["a"], found["b"], found["c"][0], found["d"][0]]


def arrays_of(found: Any) -> Any:
    """Of one of Datashader's results, which for a summary has several."""
    return [part.data for part in found.values()] if hasattr(found, "data_vars") else found.data


class Job(NamedTuple):
    make_check: Callable[[Rows], Check]
    packmin: Callable[[Rows, int], Any]
    datashader: Any = None  # its reduction, for a job by pixel
    on_one_core: tuple[tuple[str, Callable[[Rows], Any]], ...] = ()


def grouped(function: Any, column: str = "f32") -> tuple[str, Callable[[Rows], Any]]:
    return "numbagg", lambda rows: function(getattr(rows, column), rows.index, num_labels=CELLS)


def sum_by_index(column: str) -> Job:
    bincount = "bincount", lambda rows: np.bincount(rows.index, getattr(rows, column), CELLS)
    return Job(
        lambda rows: check_sums(rows, getattr(rows, column)),
        lambda rows, threads: rows.by_index(threads).sum(getattr(rows, column)),
        on_one_core=(bincount, grouped(numbagg.group_nansum, column)),
    )


def lowest_by_pixel(n: int) -> Job:
    return Job(
        lambda rows: check_lowest(rows, n),
        lambda rows, threads: rows.by_pixel(threads).min(rows.f32, n=n if n > 1 else None)[1],
        ds.where(ds.min_n("v", n) if n > 1 else ds.min("v")),
    )


JOBS = {
    "where(min)": lowest_by_pixel(1),
    "where(min_n 4)": lowest_by_pixel(4),
    "count-points": Job(check_counts, lambda rows, threads: rows.by_pixel(threads).count(), ds.count()),
    "f32-sum-points": Job(
        lambda rows: check_sums(rows, rows.f32), lambda rows, threads: rows.by_pixel(threads).sum(rows.f32), ds.sum("v")
    ),
    "summary-points": Job(
        check_summary, summary, ds.summary(a=ds.count(), b=ds.sum("v"), c=ds.min("v"), d=ds.max("v"))
    ),
    "argmin": Job(
        lambda rows: check_lowest(rows, 1),
        lambda rows, threads: rows.by_index(threads).min(rows.f32)[1],
        on_one_core=(grouped(numbagg.group_nanargmin),),
    ),
    "last": Job(
        check_last,
        lambda rows, threads: rows.by_index(threads).last(rows.f32)[0],
        on_one_core=(grouped(numbagg.group_nanlast),),
    ),
    "count": Job(
        check_counts,
        lambda rows, threads: rows.by_index(threads).count(),
        on_one_core=(("bincount", lambda rows: np.bincount(rows.index, minlength=CELLS)),),
    ),
    "f32-sum": sum_by_index("f32"),
    "f64-sum": sum_by_index("f64"),
}


def contenders(job: Job, cores: int) -> dict[str, Callable[[Rows], Any]]:
    def on_dask(rows: Rows) -> Any:
        with ThreadPoolExecutor(cores) as pool, dask.config.set(scheduler="threads", pool=pool):
            return arrays_of(CANVAS.points(rows.partitions, "x", "y", job.datashader))

    found = {"packmin": lambda rows: job.packmin(rows, cores)}
    if cores == 1:
        found.update(job.on_one_core)
    if job.datashader and cores == 1:
        found["datashader"] = lambda rows: arrays_of(CANVAS.points(rows.frame, "x", "y", job.datashader))
    if job.datashader and cores > 1:
        found["datashader-dask"] = on_dask
    return found


def measure(run: Callable[[], Any], is_right: Callable[[Any], bool]) -> dict[str, Any]:
    """The median of three calls, or the best of fewer once they have taken two seconds."""
    times: list[float] = []
    wrong = False
    while len(times) < 3 and sum(times) < 2:
        start = time.perf_counter()
        result = run()
        times.append(time.perf_counter() - start)
        wrong |= not is_right(np.ravel(result))
    return {"ms": round(statistics.median_low(times) * 1e3, 2)} | ({"wrong": True} if wrong else {})


def run_case(job: Job, rows: Rows, few_rows: Rows, core_counts: list[int]) -> dict[str, dict[int, dict[str, Any]]]:
    check, usable = job.make_check(rows), sorted(os.sched_getaffinity(0))
    times: dict[str, dict[int, dict[str, Any]]] = {}
    for cores in core_counts:
        os.sched_setaffinity(0, usable[:cores])
        for who, run in contenders(job, cores).items():
            try:
                if who not in times:
                    run(few_rows)  # compiles it
                record = measure(partial(run, rows), partial(check, who != "packmin"))
            except Exception:  # The others still run.
                traceback.print_exc()
                record = {"failed": True}
            times.setdefault(who, {})[cores] = record
    os.sched_setaffinity(0, usable)
    return times


def main() -> int:
    usable = len(os.sched_getaffinity(0))
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--only", default="", metavar="REGEX", help="time the cases whose name, job/input/rows, matches"
    )
    parser.add_argument("--rows", type=int, default=10**8)
    parser.add_argument("--cores", type=int, nargs="+", default=sorted({1, min(4, usable), usable}))
    options = parser.parse_args()
    if not all(1 <= cores <= usable for cores in options.cores):
        parser.error(f"--cores must be from 1 to {usable}")

    model = next(line for line in Path("/proc/cpuinfo").read_text().splitlines() if line.startswith("model name"))
    print(json.dumps({"device": model.partition(": ")[2]}))
    all_are_right, few_rows = True, Rows(10 * PARTITIONS, None)
    for source, sigma in SIGMAS.items():
        named = {f"{name}/{source}/{options.rows}": job for name, job in JOBS.items()}
        chosen = [case for case in named if re.search(options.only, case)]
        rows = Rows(options.rows, sigma) if chosen else few_rows
        for case in chosen:
            times = run_case(named[case], rows, few_rows, options.cores)
            all_are_right &= all(set(record) == {"ms"} for each in times.values() for record in each.values())
            print(json.dumps({"case": case, **times}), flush=True)
    return 0 if all_are_right else 1


if __name__ == "__main__":
    sys.exit(main())
