"""Times packmin.points on more and more CPU cores, beside Datashader, and prints a JSON object for each case."""

import json
import os
import statistics
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import datashader as ds
import numpy as np
import pandas as pd

import packmin

ROWS = 10**8
SIDE = 1024
SIGMAS = {"uniform": None, "gaussian": 0.02, "hot": 0.0005}  # as a share of the canvas's width


def timed(run: Callable[[], Any]) -> tuple[float, Any]:
    start = time.perf_counter()
    result = run()
    return round((time.perf_counter() - start) * 1e3, 1), result


def make_points(sigma: float | None) -> Any:
    random = np.random.default_rng(1)
    x, y = (random.standard_normal(ROWS, "f4") * sigma + 0.5 if sigma else random.random(ROWS, "f4") for _ in "xy")
    return pd.DataFrame({"x": x, "y": y, "v": random.random(ROWS, "f4")}, copy=False)


def measure(points: Any, n: int | None, cores: list[int]) -> dict[str, Any]:
    canvas = ds.Canvas(SIDE, SIDE, (0, 1), (0, 1))
    reduction = ds.where(ds.min_n("v", n) if n else ds.min("v"))
    canvas.points(points[:10], "x", "y", reduction)  # compiles it
    their_ms, expected = timed(lambda: canvas.points(points, "x", "y", reduction).data)

    x, y, values = (points[name].to_numpy() for name in "xyv")
    ours = partial(packmin.points, x, y, values, shape=(SIDE, SIDE), x_range=(0, 1), y_range=(0, 1), n=n)
    our_ms = {}
    for count in (count for count in (1, 2, 4, 8, 16) if count <= len(cores)):
        os.sched_setaffinity(0, cores[:count])
        runs = [timed(ours) for _ in range(3)]
        if not all(np.array_equal(rows, expected) for _, (_, rows) in runs):
            raise SystemExit(f"Packmin's rows on {count} cores differ from Datashader's")
        our_ms[count] = statistics.median(ms for ms, _ in runs)
    return {"datashader": their_ms, "packmin": our_ms}


if __name__ == "__main__":
    model = next(line for line in Path("/proc/cpuinfo").read_text().splitlines() if line.startswith("model name"))
    print(json.dumps({"device": model.partition(": ")[2]}))
    usable = sorted(os.sched_getaffinity(0))
    for name, sigma in SIGMAS.items():
        frame = make_points(sigma)
        for kept in (None, 4):
            case = f"where({f'min_n {kept}' if kept else 'min'})/{name}/{ROWS}"
            print(json.dumps({"case": case, **measure(frame, kept, usable)}), flush=True)
