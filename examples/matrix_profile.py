"""A matrix profile in Numba: for each window of a series, the z-normalised distance to its nearest other window, and
where that is.

A thread walks one diagonal of the distance matrix, and each distance counts for both of its windows. So threads race
on every window, and must update a distance and an index together.
"""

import math
from typing import Any

import numpy as np
from numba import cuda
from numpy.lib.stride_tricks import sliding_window_view

import packmin
from packmin.numba import argmin


@cuda.jit  # type: ignore[untyped-decorator]
def walk_diagonals(words: Any, series: Any, means: Any, norms: Any, window: int, nearest_gap: int) -> None:
    gap = nearest_gap + cuda.grid(1)
    if gap >= len(means):
        return
    covariance = 0.0
    for k in range(window):
        covariance += (series[k] - means[0]) * (series[gap + k] - means[gap])
    for i in range(len(means) - gap):
        j = i + gap
        if i > 0:
            # Slide both windows on by one, about their old means, and then move to their new means.
            covariance += (series[i + window - 1] - means[i - 1]) * (series[j + window - 1] - means[j - 1])
            covariance -= (series[i - 1] - means[i - 1]) * (series[j - 1] - means[j - 1])
            covariance -= window * (means[i] - means[i - 1]) * (means[j] - means[j - 1])
        distance = math.sqrt(abs(2 * window * (1 - covariance / (norms[i] * norms[j]))))
        argmin(words, i, distance, j)
        argmin(words, j, distance, i)


def nearest_gap_for(window: int) -> int:
    """Windows that nearly coincide match trivially. As in STUMPY, those within a quarter of a window do not count."""
    return math.ceil(window / 4) + 1


def on_gpu(series: Any, window: int) -> tuple[Any, Any]:
    """No window may be constant."""
    windows = sliding_window_view(series, window)
    columns = map(cuda.to_device, (series, windows.mean(axis=1), windows.std(axis=1) * math.sqrt(window)))
    table = packmin.Table(len(windows), np.float64, "min", device="cuda")
    walk_diagonals[len(windows) // 128 + 1, 128](table.words, *columns, window, nearest_gap_for(window))
    distances, rows = table.to("cpu").result()
    return distances, rows


def by_brute_force(series: Any, window: int, starts: Any = slice(None)) -> tuple[Any, Any]:
    windows = sliding_window_view(series, window)
    scaled = (windows - windows.mean(axis=1, keepdims=True)) / windows.std(axis=1, keepdims=True)
    positions = np.arange(len(windows))
    distances = np.array([np.linalg.norm(scaled - scaled[i], axis=1) for i in positions[starts]])
    distances[abs(positions[starts, None] - positions) < nearest_gap_for(window)] = np.inf
    return distances.min(axis=1), distances.argmin(axis=1)


def random_walk(length: int) -> Any:
    return np.random.default_rng(0).standard_normal(length).cumsum()


def main() -> None:
    series, window = random_walk(65_536), 100
    series[60_000 : 60_000 + window] = 3 * series[5_000 : 5_000 + window] + 7
    distances, neighbours = on_gpu(series, window)

    sample = slice(None, None, 8192)
    expected = by_brute_force(series, window, sample)
    np.testing.assert_allclose(distances[sample], expected[0], rtol=1e-6)
    np.testing.assert_array_equal(neighbours[sample], expected[1])
    motif = distances.argmin()
    print(f"Of {len(distances):,} windows, the most alike are at {motif} and {neighbours[motif]}.")
    print(f"The least like any other is at {distances.argmax()}.")


if __name__ == "__main__":
    main()
